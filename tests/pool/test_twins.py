"""Each kind of job runs twice. One twin is rescued from under a blocked starter, and must end as the other does."""

import json
import re

import pytest

from support import twins
from support.acting import RESCUE
from support.acting_on_many import act_on_many
from support.twins import CONDORTOP, HTCONDOR, KINDS, MEETING, SIDES
from support.waiting import wait_until

pytestmark = pytest.mark.timeout(1200)


class Twins:
    def __init__(self, pool):
        self.pool = pool
        self.kinds = {name: kind for name, kind in KINDS.items() if kind.since <= int(pool.version)}
        twins.prepare(pool)
        self.jobs = twins.submit(pool, self.kinds)
        starters = twins.await_starters(pool, self.kinds, self.jobs)
        for name, side in self.jobs:
            if self.kinds[name].meanwhile:
                pool.sh("head", f"cd {name}/{side}; {self.kinds[name].meanwhile}", "alice")
        blocked = [pid for name in self.kinds for pid in starters[name, CONDORTOP]]
        pool.sh("exec1", f"kill -41 {' '.join(map(str, blocked))}; touch {MEETING}/go")
        zombies = ["pgrep", "-c", "-r", "Z", "-P", ",".join(map(str, blocked))]
        wait_until(lambda: int(pool.run("exec1", *zombies).stdout) == len(blocked), "the jobs' ends")
        kill = {"verb": "kill", "host": "exec1", "choices": {"deliver": True}}
        wishes = {name: {**kill, "pid": starters[name, CONDORTOP][0]} for name in self.kinds}
        self.kills = act_on_many(pool, wishes, at_once=4)
        self.endings = wait_until(self._all_endings, lambda: pool.sh("head", "condor_q -allusers -nobatch"), 240, 1)
        pool.sh("head", "condor_transfer_data -constraint 'StageInFinish > 0'", "alice")
        self.folders = {job: twins.folder_of(pool, *job) for job in self.jobs}
        rescues = json.loads(pool.condortop("head", "rescues", "--json", "--host", "exec1").stdout)["rescues"]
        self.rescues = {each["job"]: each["path"] for each in rescues}
        paths = {name: self.rescues.get(self.jobs[name, CONDORTOP]) for name in self.kinds}
        wishes = {name: {"verb": "clear", "host": "exec1", "rescue": path} for name, path in paths.items()}
        self.clearings = act_on_many(pool, wishes, at_once=4)

    def _all_endings(self):
        found = twins.endings(self.pool)
        return set(self.jobs.values()) <= set(found) and found


@pytest.fixture(scope="module")
def ran(new_pool, version):
    with new_pool(version=version) as pool:
        yield Twins(pool)


def test_the_twins_agree(ran):
    """One test tells of all kinds at once, since some are only for the later HTCondor."""
    failures = {}
    for name in ran.kinds:
        try:
            assert_the_plan_ran(ran, name)
            assert_the_folders_agree(ran, name)
            assert_the_endings_agree(ran, name)
        except AssertionError as error:
            failures[name] = str(error)
    assert not failures, "\n\n".join(f"{name}: {why}" for name, why in failures.items())


def assert_the_plan_ran(ran, name):
    kill = ran.kills[name]
    assert kill["outcome"] and kill["outcome"]["ending"] == "done", kill["outcome"] or kill["plan"]["obstacle"]


def assert_the_folders_agree(ran, name):
    theirs, ours = (ran.folders[name, side] for side in SIDES)
    # An older file that HTCondor overwrites is kept.
    ours = {path: content for path, content in ours.items() if ".replaced-" not in path}
    lost = dict(ran.kinds[name].lost_by_htcondor)
    assert {path: ours[path][0] for path in lost} == lost
    differing = {path for path in {*theirs, *ours} - {"job.log", *lost} if theirs.get(path) != ours.get(path)}
    assert not differing, {path: (theirs.get(path), ours.get(path)) for path in differing}


def assert_the_endings_agree(ran, name):
    theirs, ours = (ran.endings[ran.jobs[name, side]] for side in SIDES)
    if name == "listed-and-missing":  # both are held, each with its own reason
        assert theirs["JobStatus"] == ours["JobStatus"] == "5"
        return
    ignored = {"NumJobCompletions"} if name == "parallel" else set()
    assert {key: ours[key] for key in ours.keys() - ignored} == {key: theirs[key] for key in ours.keys() - ignored}
    logs = {side: ran.pool.sh("head", f"cat {name}/{side}/job.log", "alice") for side in SIDES}
    events = {side: re.findall(r"(?m)^(001|005) ", log) for side, log in logs.items()}
    assert events[CONDORTOP] == events[HTCONDOR], events


def test_an_older_file_is_kept_beside_the_jobs(ran):
    job = ran.jobs["older-output", CONDORTOP]
    assert ran.folders["older-output", CONDORTOP][f"result.replaced-{job}"][0] == "old\n"


def test_a_rescue_is_deleted_only_if_each_file_has_a_copy(ran):
    named = {}
    for name in ran.kinds:
        obstacle, outcome = ran.clearings[name]["plan"]["obstacle"], ran.clearings[name]["outcome"]
        named[name] = tuple(sorted(re.split(", | and ", obstacle["why"].rpartition(": ")[2]))) if obstacle else ()
        assert obstacle or outcome["ending"] == "done", (name, outcome)
    assert named == {name: kind.only_copies for name, kind in ran.kinds.items()}
    kept = {ran.rescues[ran.jobs[name, CONDORTOP]] for name in named if named[name]}
    assert kept <= set(ran.pool.sh("exec1", f"ls -d {RESCUE}/*").split())
