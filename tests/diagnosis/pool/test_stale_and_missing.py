from dataclasses import replace

import pytest

from condortop.diagnosis.flood import MOST_OF_A_KIND
from condortop.model.finding import Finding, Severity
from condortop.model.machine import Contact
from condortop.model.slot import Origin
from support.ads import EXEC1, EXEC2, Ads, machine
from support.findings import cause_of

STALE = [("stale-slot", EXEC1, EXEC1)]
MISSING = [("missing-node", EXEC1, EXEC1)]


def test_a_healthy_pool_raises_nothing_and_settles_at_once():
    ads = Ads()
    assert ads.judge() == []
    assert not ads.unsettled


@pytest.mark.parametrize(("interval", "fine", "overdue"), [(5, 20, 25), (300, 460, 470)])
def test_ads_are_stale_once_overdue_and_clear_with_the_next_update(interval, fine, overdue):
    ads = Ads(update_interval=interval)
    ads.advance(0)
    ads.advance(fine, [EXEC2])
    assert ads.judge() == []
    ads.advance(overdue - fine, [EXEC2])
    assert ads.judge() == STALE
    assert ads.finding("stale-slot").slots == ("slot1", "slot1_1", "slot1_2", "slot1_3")
    assert "3 slots as Busy" in ads.finding("stale-slot").summary
    ads.advance(1)
    assert ads.judge() == []


@pytest.mark.parametrize(
    "attributes",
    [
        {"UPDATE_INTERVAL": 300},
        {"ClassAdLifetime": 86400},
        {"Offline": True},
        {"DaemonStartTime": 1798100000, "UpdateSequenceNumber": 280},
    ],
)
def test_an_ad_can_show_that_it_is_not_due_yet(attributes):
    ads = Ads()
    ads.update_slot(f"slot1@{EXEC1}", **attributes)
    ads.advance(200, [EXEC2])
    assert ads.judge() == []


def test_a_startd_that_gives_a_longer_interval_is_believed_and_speaks_for_the_others():
    ads = Ads()
    ads.advance(200, [], intervals={EXEC2: 300})
    assert ads.judge() == []
    ads.advance(1, [], intervals={EXEC1: 5, EXEC2: 300})
    assert ads.judge() == STALE
    assert "has answered" in ads.finding("stale-slot").remedy


@pytest.mark.parametrize("skew", [-4000, 4000])
def test_a_nodes_wrong_clock_makes_nothing_stale(skew):
    ads = Ads()
    born = ads.pool.machines[EXEC1].startds[""].born
    ads.update_slot(f"slot1@{EXEC1}", MyCurrentTime=ads.now + skew, DaemonStartTime=born + skew)
    ads.read_queue(gone=ads.jobs)
    ads.advance(5, [EXEC2])
    assert ads.judge() == [("clock-skew", EXEC1, EXEC1)]


def test_a_slot_that_may_have_gone_since_it_was_last_listed_is_not_stale():
    ads = Ads()
    others = [name for name in ads.slots if name != f"slot1_2@{EXEC1}"]
    ads.advance(40, others, listed=ads.now)
    assert ads.judge() == []
    ads.advance(1, others)
    assert ads.judge() == [("stale-slot", EXEC1, "slot1_2")]


def test_nodes_get_time_to_report_after_the_collectors_own_outage():
    ads = Ads()
    ads.judge()
    ads.send("pool_outage", since=ads.now, failures=0, why="the query is still waiting")
    ads.judge()
    ads.advance(600, [])
    assert ads.judge() == []
    ads.advance(30, [EXEC2])
    assert ads.judge() == STALE


def test_stale_ads_stand_under_the_hung_startd():
    ads = Ads()
    ads.advance(60, [EXEC2])
    hung = Finding("hung-daemon", Severity.CRITICAL, EXEC1, "STARTD", "", "", 0, 0)
    ads.judge()
    assert cause_of("stale-slot", [*ads.findings, hung]) == hung.id


def test_a_flood_is_summed_up():
    ads = Ads()
    for number in range(MOST_OF_A_KIND + 50):
        ads.update_slot(f"slot1@n{number}", like=f"slot1@{EXEC1}", Machine=f"n{number}", UpdateSequenceNumber=99)
    ads.advance(60)
    assert len(ads.judge()) == MOST_OF_A_KIND + 1
    assert [each.count for each in ads.findings if each.host is None] == [50]


def watched_node(ads, claims, slots, **fields):
    own = tuple(slot._replace(origin=Origin.STARTD) for slot in slots)
    return machine(EXEC1, "STARTD", answered=ads.now, claims=claims, slots=own, collector=Contact(ads.now), **fields)


def test_a_claim_that_contradicts_the_machine_for_longer_than_an_update_takes():
    ads = Ads()
    slots = ads.pool.machines[EXEC1].slots
    for expected in ([], [], [("stale-slot", EXEC1, "slot1_3")]):
        claims = (slots[0]._replace(heard=ads.now), *slots[1:])
        assert ads.judge(watched_node(ads, claims, slots[:-1]), pool=False) == expected
        ads.now += 16
    assert "there is no such slot" in ads.finding("stale-slot").summary


def test_a_slot_that_changed_long_ago_needs_no_second_look():
    ads = Ads()
    claims = ads.pool.machines[EXEC1].slots
    ads.now += 100
    slots = (*claims[:-1], claims[-1]._replace(activity="Idle", job=None, entered=ads.now - 60))
    assert ads.judge(watched_node(ads, claims, slots), pool=False) == [("stale-slot", EXEC1, "slot1_3")]


def test_a_collector_that_always_lags_behind_short_jobs_is_not_wrong():
    ads = Ads()
    slots = ads.pool.machines[EXEC1].slots
    for job in range(30):
        ads.now += 10
        claims = tuple(slot._replace(job=f"9.{job}", heard=ads.now - 1, entered=ads.now - 2) for slot in slots)
        own = tuple(slot._replace(job=f"10.{job}", entered=ads.now) for slot in slots)
        assert ads.judge(watched_node(ads, claims, own), pool=False) == []
        assert not ads.unsettled


def test_a_lone_node_sees_that_its_updates_have_stopped():
    ads = Ads()
    slots = ads.pool.machines[EXEC1].slots
    assert ads.judge(watched_node(ads, slots, slots), pool=False) == []
    ads.now += 30
    assert ads.judge(watched_node(ads, slots, slots), pool=False) == STALE


def test_a_node_whose_ads_expire_is_missing_until_it_returns():
    ads = Ads()
    ads.advance(900, [EXEC2])
    ads.judge()
    row = ads.slots[f"slot1@{EXEC1}"]
    ads.remove(EXEC1)
    ads.advance(10)
    assert ads.judge() == MISSING
    assert ads.finding("missing-node").severity is Severity.WARNING
    ads.slots[row["Name"]] = row
    ads.advance(10)
    assert ads.judge() == []


def test_a_node_that_signs_off_is_not_missing():
    ads = Ads()
    ads.judge()
    ads.remove(EXEC1)
    ads.send("pool_daemons", gone=[["DaemonMaster", EXEC1]])
    ads.advance(10)
    assert ads.judge() == []


@pytest.mark.parametrize(("still_runs", "severities"), [(True, [Severity.WARNING]), (False, [Severity.INFO])])
def test_a_masters_word_is_a_note_until_it_repeats_it(still_runs, severities):
    ads = Ads()
    ads.remove(EXEC1)
    ads.advance(10)
    assert ads.judge() == MISSING
    assert ads.finding("missing-node").severity is Severity.INFO
    ads.now += 280
    ads.update_daemon("DaemonMaster", EXEC1, **({} if still_runs else {"STARTD_StartTime": 0}))
    ads.advance(10)
    ads.judge()
    assert [each.severity for each in ads.findings] == severities


def test_nothing_is_missing_from_a_new_collector_or_under_a_constraint():
    ads = Ads(update_interval=300)
    ads.remove(EXEC1)
    ads.advance(100, started=ads.now)
    assert ads.judge() == []
    ads = Ads(constraint='Machine == "exec2.example.org"')
    ads.remove(EXEC1)
    ads.advance(100)
    assert ads.judge() == []


@pytest.mark.parametrize(("claims", "age", "expected"), [((), 600, MISSING), ((), 3, []), (None, 600, [])])
def test_a_running_startd_that_the_collector_does_not_list(claims, age, expected):
    ads = Ads()
    node = watched_node(ads, claims, ads.pool.machines[EXEC1].slots, started=ads.now - age)
    assert ads.judge(node, pool=False) == []
    assert ads.unsettled == bool(expected)
    ads.now += 6
    assert ads.judge(node, pool=False) == expected


@pytest.mark.parametrize(("uptime", "expected"), [(8, []), (86400, MISSING)])
def test_a_node_alone_gives_a_new_collector_time_to_hear_of_it(uptime, expected):
    ads = Ads()
    node = watched_node(ads, (), ads.pool.machines[EXEC1].slots, started=ads.now - 600)
    node = replace(node, collector=replace(node.collector, uptime=uptime))
    ads.judge(node, pool=False)
    ads.now += 6
    assert ads.judge(node, pool=False) == expected
