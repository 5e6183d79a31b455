import random
import re
import unittest

from condortop.probe.base.refusal import Refusal
from condortop.probe.steps.job_sets import constraints_for, short_names


def matcher(constraint):
    """As Python, with `(a?b:c)` turned into a call."""
    text = re.sub(r"[?:]", ",", constraint).replace("&&", " and ").replace("||", " or ")
    code = compile(text, "constraint", "eval")

    def value(result):
        while isinstance(result, tuple):
            result = result[1] if result[0] else result[2]
        return result

    return lambda cluster, proc: value(eval(code, {"ClusterId": cluster, "ProcId": proc}))


class JobSetTest(unittest.TestCase):
    def test_the_constraints_match_those_jobs_and_no_other(self):
        chance = random.Random(1)
        everything = [(cluster, proc) for cluster in range(1, 9) for proc in range(4)]
        for _ in range(300):
            share = chance.choice([0.2, 0.6, 0.9])
            chosen = {job for job in everything if chance.random() < share}
            matchers = [
                matcher(each) for each in constraints_for([f"{c}.{p}" for c, p in chosen], chance.choice([3, 99]))
            ]
            self.assertEqual({job for job in everything if any(matches(*job) for matches in matchers)}, chosen)

    def test_scattered_ids_fit_a_command_line(self):
        constraints = constraints_for(
            [f"{2000000000 + 3 * (n // 4)}.{1000000 + n % 4 + n % 4 // 2}" for n in range(10000)]
        )
        self.assertLess(max(map(len, constraints)), 125000)

    def test_runs_are_written_shortly(self):
        jobs = [f"2.{proc}" for proc in range(90)] + ["5.0", "6.0", "7.0", "9.1", "9.3"]
        self.assertEqual(short_names(jobs), ["2.0-2.89", "5.0-7.0", "9.1", "9.3"])

    def test_a_cluster_or_a_user_is_no_job(self):
        for name in ("12", "alice", "1.0||true", "-all"):
            with self.assertRaisesRegex(Refusal, "not one job's id"):
                constraints_for([name])
