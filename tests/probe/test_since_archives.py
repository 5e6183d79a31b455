import os
import tempfile
import unittest
from unittest import mock

from condortop.probe.jobs import archives, tallies
from condortop.probe.jobs.archives import FileArchive
from condortop.probe.jobs.fates import FateEvent, FateReader, wait_of
from condortop.probe.logs.files import Log

CLOCK = "EnteredCurrentStatus"


def written(times):
    return "".join(f'{CLOCK} = {time}\nOwner = "j\u00f6rg"\n*** Offset = 0\n' for time in times)


class Files(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = os.path.join(folder.name, "history")
        self.archive = FileArchive([CLOCK, "Owner"], CLOCK, Log("history", "HISTORY", self.path))

    def write(self, text, suffix=""):
        with open(self.path + suffix, "w", encoding="utf-8") as file:
            file.write(text)

    def times_since(self, since):
        return [ad[CLOCK] for ad in self.archive.ads_since(since, lambda: None)]

    def test_no_ad_is_lost_or_damaged_wherever_a_block_ends(self):
        self.write(written(range(1, 9)))
        for size in range(1, 130):
            with self.subTest(size), mock.patch.object(archives, "_BLOCK", size):
                ads = list(self.archive.ads_since(1, lambda: None))
                self.assertEqual(ads, [{CLOCK: time, "Owner": "j\u00f6rg"} for time in range(8, 0, -1)])

    def test_rotated_files_are_read_and_the_oldest_tells_how_far_it_reaches(self):
        self.write(written([10, 20]), ".20260101T000000")
        self.write(written([30]))
        self.assertEqual((self.times_since(15), self.archive.start), ([30, 20], 10))

    def test_an_ad_that_is_still_being_written_is_left_out(self):
        self.write(written([10]) + f"{CLOCK} = 20\nOwn")
        self.assertEqual(self.times_since(1), [10])
        self.write(f"{CLOCK} = 20\nOwn")
        self.assertEqual(self.times_since(1), [])

    def test_old_jobs_that_were_left_in_the_queue_hide_no_earlier_line(self):
        self.write(written([100, *[5] * 50, 110]))
        self.assertEqual(self.times_since(90), [110, 100])

    def test_the_reading_ends_once_it_is_clearly_past_the_period(self):
        self.write(written([100, *[5] * archives.OLD_IN_A_ROW, 110]))
        self.assertEqual(self.times_since(90), [110])


class Counters(unittest.TestCase):
    def fates(self, **ad):
        return [(each.fate, each.times, each.wasted) for each in FateReader(1000).of_job(ad)]

    def test_an_older_job_counts_only_the_eviction_that_is_known_to_be_in_the_period(self):
        job = {"JobStatus": 1, "QDate": 1, "JobStartDate": 2, "NumShadowStarts": 5, "RemoteWallClockTime": 500}
        self.assertEqual(self.fates(LastVacateTime=1500, **job), [("evicted", 1, 100)])
        self.assertEqual(self.fates(LastVacateTime=900, **job), [])

    def test_one_periodic_hold_that_the_schedd_counts_thrice_is_one(self):
        job = {"JobStatus": 5, "LastJobStatus": 2, "QDate": 1001, "NumShadowStarts": 1, "NumHolds": 3}
        self.assertEqual(self.fates(RemoteWallClockTime=7, **job), [("held", 1, 7)])

    def test_the_new_shadow_of_a_restarted_schedd_is_no_eviction(self):
        job = {"JobStatus": 2, "QDate": 1001, "JobStartDate": 1002, "NumShadowStarts": 2}
        self.assertEqual(self.fates(NumJobMatches=1, **job), [])
        job.update(LastVacateTime=1500)
        self.assertEqual(self.fates(NumJobMatches=2, **job), [("evicted", 1, 0)])
        job.update(JobStatus=1)  # the new shadow did not find the job
        self.assertEqual(self.fates(NumJobMatches=1, **job), [("evicted", 1, 0)])

    def test_two_policies_are_two_causes(self):
        reader, sums = FateReader(1000), tallies.JobTallies()
        for why in ("over 2048 MB", "over 512 MB", "too long"):
            job = {"JobStatus": 5, "EnteredCurrentStatus": 2000, "HoldReasonCode": 26, "HoldReason": why}
            sums.add(job, reader.of_job(job), None)
        found = [(each["count"], each["text"]) for each in sums.causes.values()]
        self.assertEqual(found, [(2, "over 2048 MB"), (1, "too long")])

    def test_a_runs_time_counts_for_each_cpu_and_gpu_of_its_slot_and_for_its_group(self):
        reader, sums = FateReader(1000), tallies.JobTallies()
        job = {"JobStatus": 4, "Owner": "alice", "JobCurrentStartDate": 1900, "EnteredCurrentStatus": 2000}
        for ad in (job, dict(job, AcctGroup="bio", CpusProvisioned=8, GPUsProvisioned=2)):
            sums.add(ad, reader.of_job(ad), None)
        rows = sums.users.finished() + sums.groups.finished()
        found = [(each["name"], each["cpu_seconds"], each["gpu_seconds"]) for each in rows]
        self.assertEqual(found, [("alice", 900, 200), ("bio", 800, 200)])

    def test_time_that_a_checkpoint_saved_is_not_wasted(self):
        reader = FateReader(1000)
        run = {"JobCurrentStartDate": 1000, "EpochWriteDate": 1900, "VacateReasonCode": 1011}
        reader.take_run(dict(run, JobLastCheckpointTime=1800))
        [(_, [event])] = reader.of_other_jobs()
        self.assertEqual((event.seconds, event.wasted), (900, 100))

    def test_values_of_the_wrong_type_or_size_break_nothing(self):
        odd = {"QDate": "x", "JobStartDate": 1e300, "NumShadowStarts": -4, "ExitCode": "1", "NumHolds": "many"}
        self.assertEqual(self.fates(JobStatus=4, EnteredCurrentStatus=2000, **odd), [("completed", 1, 0)])
        self.assertIsNone(wait_of(odd, 1000))

    def test_groups_beyond_the_limit_are_summed_up_and_none_is_lost(self):
        sums = tallies.JobTallies()
        with mock.patch.object(tallies, "MOST_GROUPS", 2):
            for number in range(5):
                sums.add({"JobBatchName": str(number)}, [FateEvent("failed", 1)], None)
        found = [(each["name"], each["failed"]) for each in sums.batches.finished()]
        self.assertEqual(found, [("0", 1), ("1", 1), ("(all others)", 3)])
