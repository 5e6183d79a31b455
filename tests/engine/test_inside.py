"""Whom the head asks, and how often."""

from collections import Counter

from condortop.engine.ping_schedule import PINGS_A_SECOND, PINGS_AT_FIRST, PINGS_OF_A_CHECK, PingSchedule
from support.ads import EXEC1, EXEC2, HEAD, Ads, table

ADDRESS = "<192.0.2.11:9618?sock=startd_30_7856>"


def pool_of(machines=0, slots=0):
    """Two jobs on exec1, none on exec2, and so many more machines with so many jobs each."""
    ads = Ads("common-files-25.14")
    for host in (EXEC1, EXEC2):
        ads.update_slot(f"slot1@{host}", MyAddress=ADDRESS)
    first, busy = ads.slots[f"slot1@{EXEC1}"], ads.slots[f"slot1_1@{EXEC1}"]
    more = [{**first, "Name": f"slot1@n{at}", "Machine": f"n{at}"} for at in range(machines)]
    more += [
        {**busy, "Name": f"slot1_{slot}@n{at}", "Machine": f"n{at}", "JobId": f"{at + 2}.{slot}", "CpusUsage": 0}
        | {"GlobalJobId": f"{HEAD}#{at + 2}.{slot}#1"}
        for at in range(machines)
        for slot in range(slots)
    ]
    ads.send("pool_slots", **table(more))
    ads.advance(60)
    return ads


def asked(schedule, ads, now):
    visits = schedule.plan(ads.pool, now, set(), PINGS_AT_FIRST)
    return sorted((each.host, each.slot.name) for visit in visits for each in visit if each.slot), len(visits)


def test_a_small_pool_is_asked_whole_and_no_starter_twice_in_ten_seconds():
    schedule, ads = PingSchedule(), pool_of()
    both = [(EXEC1, "slot1_1"), (EXEC1, "slot1_2")]
    assert [asked(schedule, ads, now) for now in (100, 109, 110)] == [(both, 2), ([], 0), (both, 1)]


def test_one_that_transfers_or_whose_queue_is_not_read_is_left_alone():
    ads = pool_of()
    ads.read_queue(**{"1.0": {"TransferQueued": True}})
    ads.update_slot(f"slot1_2@{EXEC1}", GlobalJobId="second@head.example.org#1.1#1")
    assert asked(PingSchedule(), ads, 100)[0] == []


def test_a_job_that_the_collector_does_not_list_yet_is_in_the_first_pass():
    ads = pool_of()
    ads.remove(f"slot1_1@{EXEC1}")
    assert (EXEC1, "slot1_1") in asked(PingSchedule(), ads, 100)[0]


def test_the_rate_is_bounded_and_everyone_has_a_turn():
    schedule, ads, total, seen = PingSchedule(), pool_of(20, 10), 0, set()
    for second in range(300):
        starters, visits = asked(schedule, ads, 100 + second)
        total += len(starters) + visits
        seen.update(starters)
        assert total <= PINGS_AT_FIRST + PINGS_A_SECOND * second
    assert len(seen) == 202


def test_suspects_come_first():
    schedule, ads = PingSchedule(), pool_of(20, 10)
    began = ads.now - 7200
    run = {"EnteredCurrentStatus": began, "JobCurrentStartExecutingDate": began, "StatsLifetimeStarter": 3600}
    ads.read_queue(**{"1.0": {**run, "ClusterId": 21, "ProcId": 9, "RemoteHost": "slot1_9@n19"}})
    ads.update_slot("slot1_7@n18", like=f"slot1_1@{EXEC1}", Machine="n18", GlobalJobId=f"{HEAD}#1.0#1", CpusUsage=1.0)
    visits = schedule.plan(ads.pool, 100, set(), 2)
    assert [(visit[0].host, visit[0].slot.name) for visit in visits] == [("n19", "slot1_9"), ("n18", "slot1_7")]


def test_a_check_asks_all_of_two_large_machines():
    assert len(asked(PingSchedule(PINGS_OF_A_CHECK), pool_of(2, 60), 100)[0]) == 122


def test_a_check_that_cannot_ask_all_spreads_its_questions():
    starters, _ = asked(PingSchedule(PINGS_OF_A_CHECK), pool_of(20, 60), 100)
    shares = Counter(host for host, _ in starters)
    assert {shares[f"n{at}"] for at in range(20)} <= {11, 12}


def test_a_startd_that_missed_a_question_is_asked_again_before_those_never_asked():
    schedule, ads = PingSchedule(), pool_of(machines=300)
    (first, *_), *_ = schedule.plan(ads.pool, 100, set(), PINGS_AT_FIRST)[::-1]
    ads.send("pool_reply", host=first.host, slot="@", job=None, reply="unreachable", since=ads.now, why="")
    assert [visit[0].host for visit in schedule.plan(ads.pool, 110, set(), 1)] == [first.host]
