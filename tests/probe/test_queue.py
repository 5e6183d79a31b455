import time
import unittest
from types import SimpleNamespace

from condortop.probe.context import Context
from condortop.probe.queue import matching, watch
from condortop.probe.queue.analysis import Analyst
from condortop.probe.queue.expressions import clauses, read_ads, references
from condortop.probe.queue.pairing import JOB, SLOT, ComparedSlots, EvaluationBatch, uses
from condortop.probe.queue.ranges import JobRange

# As condor_status 23.9 prints it.
SLOTS = r"""{
[ Name = "slot1@exec1"; Requirements = START && (WithinResourceLimits); START = Owner != "a; b = \"]\"\n" ]
,
[ Name = "slot1@exec2"; GPUs_a = [ Id = "a"; Capability = 8.0 ]; Requirements = false ]
}
"""


class Expressions(unittest.TestCase):
    def test_ads_are_split_outside_strings_and_nested_ads(self):
        first, second = read_ads(SLOTS)
        self.assertEqual(first["start"], r'Owner != "a; b = \"]\"\n"')
        self.assertEqual(list(second), ["name", "gpus_a", "requirements"])
        self.assertEqual(second["gpus_a"], '[ Id = "a"; Capability = 8.0 ]')

    def test_only_a_conjunction_is_split(self):
        cases = {
            '((A) && (B == "x && y")) && (C || D)': ("A", 'B == "x && y"', "C || D"),
            "(A) || (B) && C": ("(A) || (B) && C",),
            "A && B ? C : D": ("A && B ? C : D",),
            "A =?= 1 && f(B && C)": ("A =?= 1", "f(B && C)"),
            "(A + 1) * (B) > 2": ("(A + 1) * (B) > 2",),
            "!(A && B)": ("!(A && B)",),
            "((((A))))": ("A",),
        }
        for expression, expected in cases.items():
            self.assertEqual(clauses(expression), expected)

    def test_references_are_names_but_not_functions_keywords_strings_or_numbers(self):
        found = references('TARGET.Memory >= size(my.Wish) * 1.5E+10 && Site is undefined && "Not" != a.b')
        self.assertEqual([each[:2] for each in found], [("target", "memory"), ("my", "wish"), ("", "site"), ("", "a")])


class Pairing(unittest.TestCase):
    def test_what_a_condition_uses_is_followed_through_both_ads(self):
        job = {"wish": "TARGET.Free", "share": "2", "other": "3"}
        used = uses(
            "Wish > 1", JOB, job, ComparedSlots({0: {"free": "Memory / TARGET.Share", "memory": "8", "disk": "9"}})
        )
        self.assertEqual([name for name in used.names[JOB] if name in job], ["wish", "share"])
        self.assertEqual(sorted(used.names[SLOT]), ["free", "memory"])

    def test_each_distinct_pair_is_evaluated_once(self):
        slots = ComparedSlots({place: {"memory": str(place % 2), "name": str(place)} for place in range(1000)})
        batch, seen = EvaluationBatch(), []
        jobs = [{"wish": "1", "cmd": str(number)} for number in range(50)]
        questions = [batch.ask("TARGET.Memory >= Wish", JOB, job, slots) for job in jobs]
        batch.run(lambda ads, columns: seen.extend(ads) or [["memory = 1;" in ad] for ad in ads])
        self.assertEqual(len(seen), 2)
        self.assertEqual({each.slots for each in questions}, {sum(1 << place for place in range(1, 1000, 2))})

    def test_rounding_never_makes_an_empty_slot_smaller_or_a_free_one_larger(self):
        ads = {place: {"disk": str(1000 + place**2)} for place in range(500)}
        for upwards, holds in ((True, self.assertGreaterEqual), (False, self.assertLessEqual)):
            rounded = matching._coarsened(ads, upwards)
            self.assertEqual(len({ad["disk"] for ad in rounded.values()}), 16)
            self.assertEqual(rounded[499], ads[499])
            for place, ad in ads.items():
                holds(float(rounded[place]["disk"]), float(ad["disk"]))


def job(cluster, proc=0, **attributes):
    ad = dict(
        {"ClusterId": cluster, "ProcId": proc, "JobStatus": 1, "Owner": "alice", "AutoClusterId": 7}, **attributes
    )
    return JobRange([ad.get(name) for name in watch.COLUMNS], 1)


class Likeness(unittest.TestCase):
    def setUp(self):
        self.watch = watch.IdleWatch(Context(print), None, "head", None, None)

    def test_jobs_are_alike_across_clusters_unless_something_tells_them_apart(self):
        odd = [
            job(3, Owner="bob"),
            job(4, AccountingGroup="physics.alice"),
            job(5, JobCoolDownExpiration=int(time.time()) + 900),
            job(6, AutoClusterId=None),
            job(7, AutoClusterId=None),
        ]
        first, second, running, *others = self.watch.sort_out([job(1), job(2), job(2, 1, JobStatus=2), *odd])
        self.assertEqual((second, running), (first, None))
        self.assertEqual(len({first, *others}), 6)

    def test_the_job_that_the_negotiator_last_spoke_of_stands_for_its_kind(self):
        self.watch.sort_out([job(1), job(1, 1, LastRejMatchTime=90), job(1, 2, LastRejMatchTime=80)])
        self.assertEqual(list(self.watch._work[0]), [(1, 1)])


class ScheddLimits(unittest.TestCase):
    def test_without_the_schedds_ad_its_limit_comes_from_the_configuration(self):
        analyst = Analyst(SimpleNamespace(settings={"MAX_JOBS_RUNNING": "200"}), None, None)
        self.assertEqual(analyst.analyse({}, {})["schedd"]["most_shadows"], 200)
