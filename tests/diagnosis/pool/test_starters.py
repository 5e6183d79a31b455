"""What the head makes of the starters' replies, and how much of the pool it says that it has seen."""

import pytest

from condortop.model.all_clear import cannot_show, is_complete, pool_sight
from condortop.model.intent import Intent
from condortop.model.job_key import JobKey
from condortop.model.process import Role
from condortop.model.state import State
from condortop.model.verbs import Verb
from support.ads import EXEC1, EXEC2, HEAD, Ads, machine, process

STUCK = [("stuck-starter", EXEC1, "slot1_1")]


def reply(ads, slot, job, what="answered", host=EXEC1, why=""):
    ads.send("pool_reply", host=host, slot=slot, job=job, reply=what, since=ads.now - 10, why=why)


def silent():
    ads = Ads("common-files-25.14")
    reply(ads, "slot1_1", "1.0", "silent")
    return ads


def stuck(ads, *machines):
    return [found for found in ads.judge(*machines) if found[0] == "stuck-starter"]


def test_a_silent_starter_is_stuck_until_it_answers():
    ads = silent()
    ads.advance(10)
    assert stuck(ads) == STUCK
    assert ads.finding("stuck-starter").intent == Intent(
        Verb.KILL, EXEC1, slot="slot1_1", jobs=(JobKey("head.example.org", "1.0"),)
    )
    reply(ads, "slot1_1", "1.0")
    assert stuck(ads) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda ads: ads.remove(f"slot1_1@{EXEC1}"),
        lambda ads: ads.update_slot(f"slot1_1@{EXEC1}", JobId="2.0"),
        lambda ads: ads.read_queue(**{"1.0": {"TransferringOutput": True}}),
    ],
)
def test_later_news_overtakes_its_silence(change):
    ads = silent()
    change(ads)
    ads.advance(10)
    assert stuck(ads) == []


def test_an_opened_machine_gives_its_pid_or_shows_that_it_has_gone():
    ads = silent()
    assert stuck(ads, machine(EXEC1, "STARTD", process(83, Role.STARTER, slot="slot1_1", job="1.0"))) == STUCK
    assert ads.finding("stuck-starter").pid == 83
    assert stuck(ads, machine(EXEC1, "STARTD")) == []


@pytest.mark.parametrize(("state", "expected"), [("S", STUCK), ("T", [])])
def test_it_is_not_blamed_for_its_stopped_shadow(state, expected):
    assert stuck(silent(), machine(HEAD, "SCHEDD", process(175, Role.SHADOW, job="1.0", state=state))) == expected


def test_the_pool_is_green_only_while_all_of_it_has_answered():
    ads = Ads("common-files-25.14")
    ads.advance(60)

    def seen():
        state = State(pool=ads.pool)
        assert is_complete(state) == (pool_sight(state).seen == 2)
        return pool_sight(state).seen

    assert seen() == 0
    for host in (EXEC1, EXEC2):
        reply(ads, "@", None, host=host)
    reply(ads, "slot1_1", "1.0")
    assert seen() == 1
    reply(ads, "slot1_2", "1.1")
    assert seen() == 2
    reply(ads, "slot1_2", "0.9")  # of the job before
    assert seen() == 1
    reply(ads, "slot1_2", "1.1")
    ads.advance(901)
    assert seen() == 0


def test_each_unseen_machine_has_its_reason():
    ads = Ads("common-files-25.14")
    ads.advance(60)
    ads.read_queue(**{"1.0": {"TransferringOutput": True}, "1.1": {"TransferQueued": True}})
    reply(ads, "@", None)
    reply(ads, "@", None, "unknown", EXEC2, "its startd does not answer from here")
    lines = cannot_show(State(pool=ads.pool, machines={HEAD: machine(HEAD, "SCHEDD")}))
    assert "Inside 1 machine: a starter is transferring files" in lines
    assert "Inside 1 machine: its startd does not answer from here" in lines


def test_a_long_run_whose_starter_was_not_found_is_unseen():
    ads = Ads("common-files-25.14")
    ads.advance(60)
    for slot, job, what in (("@", None, "answered"), ("slot1_1", "1.0", "answered"), ("slot1_2", "1.1", "gone")):
        reply(ads, slot, job, what)
    assert ("a starter does not listen where its log says", 1) in pool_sight(State(pool=ads.pool)).unseen
