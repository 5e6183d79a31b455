from dataclasses import replace

import pytest

from condortop.model.finding import Finding, Severity
from condortop.model.machine import Contact, Link, LinkState
from condortop.probe.condor.query import QUICK_PAUSE
from support.ads import EXEC1, EXEC2, HEAD, Ads, machine
from support.findings import cause_of

UNREACHABLE = [("collector-unreachable", HEAD, "COLLECTOR")]


@pytest.mark.parametrize(("duty", "uptime", "raised"), [(0.99, 600, True), (0.9, 600, False), (0.99, 20, False)])
def test_a_duty_cycle_near_one(duty, uptime, raised):
    ads = Ads()
    ads.read_queue(gone=ads.jobs)
    ads.update_daemon("Scheduler", HEAD, RecentDaemonCoreDutyCycle=duty, DaemonStartTime=ads.now - uptime)
    ads.update_slot(f"slot1@{EXEC1}", RecentDaemonCoreDutyCycle=duty, DaemonStartTime=ads.now - uptime)
    ads.advance(1)
    both = [("overloaded-daemon", EXEC1, "STARTD"), ("overloaded-daemon", HEAD, "SCHEDD")]
    assert ads.judge() == (both if raised else [])


def test_broken_slots_as_htcondor_25_advertises_them():
    ads = Ads("broken-25.14")
    assert ads.judge()[:2] == [("broken-slot", EXEC1, "slot1"), ("broken-slot", EXEC2, "slot2")]
    summaries = {each.host: each.summary for each in ads.findings if each.kind == "broken-slot"}
    assert "Could not clean up after job" in summaries[EXEC1]
    assert "Not enough Cpus" in summaries[EXEC2]
    assert ads.pool.machines[EXEC1].slots[0].broken.startswith("lost 1 CPU, 128 MB")


def test_an_idle_slots_ad_that_was_left_behind_is_only_a_note():
    ads = Ads("broken-25.14")
    assert ("stale-slot", EXEC1, "slot1_5") in ads.judge()
    assert ads.finding("stale-slot").severity is Severity.INFO


def publish(ads, text, slot_ad=False):
    if slot_ad:
        ads.update_slot(f"slot1@{EXEC1}", CondortopFindings=text)
    else:
        ads.update_daemon("StartD", EXEC1, like="DaemonMaster", STARTD_StartTime=None, CondortopFindings=text)
    ads.advance(1)


def test_the_newest_publication_of_a_node_counts_whichever_ad_has_it():
    ads = Ads()
    publish(ads, f"1,{ads.now};stuck-starter,critical,slot1_1,{ads.now - 9}", slot_ad=True)
    assert ads.judge() == [("stuck-starter", EXEC1, "slot1_1")]
    assert ads.finding("stuck-starter").severity is Severity.CRITICAL
    publish(ads, f"1,{ads.now}")
    assert ads.judge() == []


def test_a_watched_node_speaks_for_itself_while_its_link_is_up():
    ads = Ads()
    ads.read_queue(gone=ads.jobs)
    publish(ads, f"1,{ads.now};stuck-starter,critical,slot1_1,{ads.now}")
    node = machine(EXEC1, "STARTD")
    assert ads.judge(node) == []


def test_a_cron_job_that_stopped_or_is_blind_is_a_blind_spot():
    ads = Ads()
    publish(ads, f"1,{ads.now - 4000};stuck-starter,critical,slot1_1,{ads.now - 4000}")
    assert ads.judge() == []
    assert [(spot.host, "over an hour" in spot.why) for spot in ads.pool.blind_spots] == [(EXEC1, True)]
    publish(ads, f"1,{ads.now},blind")
    assert [(spot.host, "cannot see" in spot.why) for spot in ads.pool.blind_spots] == [(EXEC1, True)]


def test_the_collector_is_unreachable_after_longer_than_a_restart_and_until_it_answers():
    ads = Ads()
    for failures, expected in ((1, []), (2, []), (3, []), (4, UNREACHABLE)):
        lasted = (failures - 1) * QUICK_PAUSE
        assert bool(expected) == (lasted > 10)  # a master's pause before it restarts a daemon
        ads.send("pool_outage", since=ads.now - lasted, failures=failures, why="Connection refused")
        assert ads.judge() == expected
        assert ads.unsettled != bool(expected)
    ads.advance(2)
    assert ads.judge() == []


def test_a_pause_is_no_outage_and_a_long_silence_stands_under_the_hung_collector():
    ads = Ads()
    hung = Finding("hung-daemon", Severity.CRITICAL, HEAD, "COLLECTOR", "", "", ads.now - 12, ads.now)
    ads.send("pool_outage", since=ads.now - 4, failures=0, why="the query is still waiting")
    assert ads.judge() == []
    assert not any(spot.blocking for spot in ads.pool.blind_spots)
    ads.send("pool_outage", since=ads.now - 12, failures=0, why="the query is still waiting")
    assert ads.judge() == UNREACHABLE
    assert cause_of("collector-unreachable", [*ads.findings, hung]) == hung.id


def test_an_execute_node_that_cannot_reach_the_collector():
    ads = Ads()
    node = machine(EXEC1, "STARTD", collector=Contact(None, ads.now - 12, "no answer in 12 s"))
    assert ads.judge(node, pool=False) == [("collector-unreachable", EXEC1, "COLLECTOR")]


def test_the_queue_knows_better_than_a_node_whether_a_job_is_a_phantom():
    ads = Ads()
    publish(ads, f"1,{ads.now};phantom-job,critical,1.0,{ads.now};phantom-job,critical,77.0,{ads.now}")
    assert ads.judge() == [("phantom-job", EXEC1, "77.0")]


def test_a_published_finding_keeps_its_start_from_run_to_run():
    ads = Ads()
    first = int(ads.now)
    for checked in (first, first + 120):
        publish(ads, f"1,{checked};stuck-starter,critical,slot1_1,{checked}")
        ads.judge()
        assert (ads.finding("stuck-starter").since, ads.finding("stuck-starter").last_seen) == (first, checked)


def test_a_lost_link_does_not_bring_back_a_published_finding_that_was_seen_to_end():
    ads = Ads()
    lost = replace(machine(EXEC1, "STARTD"), link=Link(LinkState.DOWN))
    for later, expected in ((-30, []), (30, [("stuck-starter", EXEC1, "slot1_1")])):
        ads.now += 100
        publish(ads, f"1,{int(ads.now) + later};stuck-starter,critical,slot1_1,1")
        assert ads.judge(lost) == expected
