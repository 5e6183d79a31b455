"""From the analysis of a real busy day, changed in one respect at a time."""

import copy

import pytest

from condortop.diagnosis.queue.held import kind_of_hold, why_held
from condortop.diagnosis.queue.idle import why_idle
from condortop.model.waiting import Cause
from support.ads import HEAD, Ads

NOWHERE = {"slots": 0, "machines": 0, "names": []}
EXEC2 = {"slots": 1, "machines": 1, "names": ["exec2.example.org"]}


@pytest.fixture
def ads():
    return Ads("busy-day-25.14")


@pytest.fixture
def analysis(ads):
    return copy.deepcopy(ads.pool.queues[HEAD].analysis)


def of_cluster(analysis, cluster):
    return next(job for job in analysis["jobs"] if job["id"].startswith(f"{cluster}."))


@pytest.fixture
def runnable(analysis):
    """Bob's job, an hour old, with a slot free for it."""
    job = of_cluster(analysis, 9)
    job.update(entered=analysis["time"] - 3600, rejection="", rejected=None, matched=None)
    job["fit"].update(full=NOWHERE, free=EXEC2)
    return job


def test_the_four_causes_of_the_day(analysis):
    causes = [why_idle(of_cluster(analysis, cluster), analysis).cause for cluster in (4, 5, 6, 9)]
    assert causes == [Cause.UNMATCHABLE, Cause.CONCURRENCY_LIMIT, Cause.DRAINED, Cause.FULL]


def test_those_who_run_are_named_to_a_user_who_is_not_in_the_books(analysis):
    del analysis["negotiation"]["accounts"]["bob@example.org"]
    assert (
        "No priority of bob is on record. Those who run: alice" in why_idle(of_cluster(analysis, 9), analysis).sentence
    )


def test_no_cause_names_only_what_was_really_ruled_out(analysis, runnable):
    assert "quotas and ceilings, a stopped negotiator" in why_idle(runnable, analysis).sentence
    analysis.update(negotiation=None, unseen=["the slots: no answer in 20 s"])
    runnable["fit"] = None
    reason = why_idle(runnable, analysis)
    assert reason.cause is Cause.NOT_FOUND
    assert "Ruled out: a deferral, a cool-down, MAX_JOBS_RUNNING. Not examined: the slots" in reason.sentence


def test_a_new_job_waits_for_a_cycle(analysis, runnable):
    runnable["entered"] = analysis["time"] - 1
    assert why_idle(runnable, analysis).cause is Cause.NEXT_CYCLE


@pytest.mark.parametrize(
    ("silence", "cycle_age", "duration", "cause"),
    [
        ("no answer in 4 s", 200, 150, Cause.NOT_FOUND),  # in the midst of a long cycle
        ("no answer in 4 s", 900, 150, Cause.NO_NEGOTIATION),
        ("Can't contact negotiator", 100, 0, Cause.NO_NEGOTIATION),
        ("", 100, 0, Cause.NOT_FOUND),
        ("", 3000, 0, Cause.NO_NEGOTIATION),
    ],
)
def test_a_busy_negotiator_is_not_a_dead_one(analysis, runnable, silence, cycle_age, duration, cause):
    last_cycle = analysis["time"] - cycle_age
    analysis["negotiation"].update(silence=silence, last_cycle=last_cycle, duration=duration, interval=60)
    assert why_idle(runnable, analysis).cause is cause


def test_without_the_limits_books_only_a_recent_word_of_the_negotiator_counts(analysis):
    job = of_cluster(analysis, 5)
    analysis["negotiation"]["limits"] = {}
    assert why_idle(job, analysis).brief == "limit license is reached"
    job["rejected"] -= 3600
    assert why_idle(job, analysis).cause is Cause.FULL


@pytest.mark.parametrize(("takes_surplus", "cause"), [(False, Cause.QUOTA), (True, Cause.NOT_FOUND)])
def test_a_quota_binds_only_a_group_that_takes_no_surplus(analysis, runnable, takes_surplus, cause):
    accounts = analysis["negotiation"]["accounts"]
    accounts["physics"] = {**accounts["<none>"], "name": "physics", "quota": 8, "takes_surplus": takes_surplus}
    accounts[runnable["submitter"]]["group"] = "physics"
    assert why_idle(runnable, analysis).cause is cause


def in_groups(analysis, job, **groups):
    """Puts the job's user into physics.hep. Each group is given as its quota, its use, and whether it takes surplus."""
    accounts = analysis["negotiation"]["accounts"]
    for name, (quota, used, takes_surplus) in zip(("physics", "physics.hep"), groups.values(), strict=True):
        accounts[name] = {**accounts["<none>"], "name": name, "quota": quota, "used": used}
        accounts[name]["takes_surplus"] = takes_surplus
    accounts[job["submitter"]]["group"] = "physics.hep"
    job["cpus"] = 1
    return why_idle(job, analysis)


def test_a_parents_quota_binds_a_group_that_takes_surplus(analysis, runnable):
    reason = in_groups(analysis, runnable, parent=(3, 3, False), own=(1, 3, True))
    assert reason.brief == "quota of physics: 3 of 3 in use"


def test_quotas_are_not_ruled_out_for_a_group_that_lives_on_surplus(analysis, runnable):
    sentence = in_groups(analysis, runnable, parent=(9, 3, False), own=(1, 3, True)).sentence
    assert "quotas and ceilings" not in sentence and "physics.hep is at its quota" in sentence


@pytest.mark.parametrize(("used", "cause"), [(3, Cause.NOT_FOUND), (4, Cause.QUOTA)])
def test_a_ceiling_binds_only_when_no_headroom_is_left(analysis, runnable, used, cause):
    analysis["negotiation"]["accounts"][runnable["submitter"]].update(ceiling=4, used=used)
    runnable["cpus"] = 2
    assert why_idle(runnable, analysis).cause is cause


def test_a_ceiling_with_headroom_is_not_ruled_out(analysis, runnable):
    """HTCondor 25 gives a user no partitionable slot that weighs more than the headroom."""
    analysis["negotiation"]["accounts"][runnable["submitter"]].update(ceiling=2, used=0)
    sentence = why_idle(runnable, analysis).sentence
    assert "quotas and ceilings" not in sentence and "The ceiling of" in sentence


def test_a_job_that_names_no_machine_of_the_pool_is_unmatchable(ads, analysis):
    clause = {"text": 'TARGET.Machine == "exce1.example.org"', "asked": {}, "offered": {}, "changes": False}
    of_cluster(analysis, 4)["fit"]["unmet"] = [clause]
    ads.send("pool_analysis", schedd=HEAD, analysis=analysis)
    assert why_idle(of_cluster(analysis, 4), analysis).brief == "exce1 is not in the pool"
    assert unmatchable(ads) == [("4.0", 5)]


def unmatchable(ads):
    ads.judge()
    return [(each.subject, each.count) for each in ads.findings if each.kind == "unmatchable-job"]


def test_like_jobs_that_can_never_run_are_one_finding(ads):
    assert unmatchable(ads) == [("4.0", 5)]


@pytest.mark.parametrize("excuse", ["flocks", "changes", "new collector"])
def test_a_job_that_may_yet_run_is_no_finding(ads, analysis, excuse):
    analysis["schedd"]["flocks"] = excuse == "flocks"
    of_cluster(analysis, 4)["fit"]["unmet"][0]["changes"] = excuse == "changes"
    if excuse == "new collector":
        analysis["time"] = ads.pool.collector_started + 1
    ads.send("pool_analysis", schedd=HEAD, analysis=analysis)
    assert unmatchable(ads) == []


def test_a_failed_analysis_is_a_blind_spot(ads):
    ads.send("pool_analysis", schedd=HEAD, why="no answer in 20 s")
    assert [(spot.what, spot.why) for spot in ads.pool.blind_spots] == [("why jobs are idle", "no answer in 20 s")]


def test_holds_that_differ_in_a_slot_or_a_path_are_of_one_kind(ads):
    reason = ads.pool.queues[HEAD].jobs["1.0"].hold_reason
    assert why_held("1.0", reason, 13).brief == "input in.dat: No such file or directory"
    assert kind_of_hold(reason) == kind_of_hold(reason.replace("exec1", "gpu-b").replace("in.dat", "other.txt"))
    assert kind_of_hold(reason) != kind_of_hold(reason.replace("No such file or directory", "Permission denied"))


def test_a_hold_in_plain_words_and_in_its_own():
    sentence = why_held("1.0", "via condor_hold (by user alice)", 1, 0).sentence
    assert "someone held it with condor_hold" in sentence and "by user alice" in sentence


@pytest.mark.parametrize(
    ("text", "asked", "is_pinned"),
    [
        ('TARGET.Machine == "exec3.example.org"', {}, True),
        ('Name == "slot1@EXEC3.example.org"', {}, True),
        ('regexp("^exec3\\\\.", Machine)', {}, True),
        ('stringListMember(Machine, "exec9.example.org,exec3.example.org")', {}, True),
        ("Machine == MY.Wanted", {"Wanted": '"exec3.example.org"'}, True),
        ('Machine == "exec30.example.org"', {}, False),
        ('Machine == "exec3.elsewhere.org"', {}, False),
        ('HasFoo || (HasBar && Machine != "exec3.example.org")', {}, False),
    ],
)
def test_a_job_that_names_a_stopped_machine_is_told_so(analysis, text, asked, is_pinned):
    job = of_cluster(analysis, 4)
    job["fit"]["unmet"] = [{"text": text, "asked": asked, "offered": {}, "changes": False}]
    analysis["stopped"] = [{"host": "exec3.example.org", "why": "new kernel"}]
    reason = why_idle(job, analysis)
    assert "exec3.example.org is out of service (new kernel)" in reason.sentence
    assert "add a machine" not in reason.remedy
    assert (reason.cause is Cause.DRAINED) == is_pinned
