"""Data slots, and names and codes that no release of ours has met."""

from dataclasses import replace

import pytest

from condortop.model.job_key import JobKey
from condortop.model.job_status import JobStatus
from condortop.model.join import join_slots
from condortop.model.machine import Daemon
from condortop.model.process import Role
from condortop.model.slot import Origin, Slot, SlotKind
from condortop.probe.processes.starter_logs import is_slot_name
from support.ads import EXEC1, EXEC2, HEAD, Ads, machine, process
from support.machines import captured_samples


def common_files():
    return Ads("common-files-25.14")


def starter(pid, slot, job=None):
    return process(pid, Role.STARTER, slot=slot, job=job)


def shadow(pid, job, argument=None):
    return process(pid, Role.SHADOW, job=job, argv=("condor_shadow", argument or job))


def watched(ads, *machines):
    """The findings and blind spots after a minute, in which the queue is read again."""
    for _ in range(3):
        ads.advance(30)
        ads.read_queue()
        found = ads.judge(*machines)
    return found, [(spot.host, spot.what) for spot in ads.blind_spots]


def test_a_data_slot_is_part_of_its_parent_and_no_job():
    pool = common_files().pool
    for slots in (pool.machines[EXEC1].slots, captured_samples("common-files-25.14")[-1].slots):
        assert [(slot.name, slot.parent, slot.job) for slot in slots] == [
            ("slot1", None, None),
            ("slot1_1", "slot1", "1.0"),
            ("slot1_2", "slot1", "1.1"),
            ("data1_3", "slot1", None),
        ]
    assert (pool.totals.claimed, pool.users["alice@example.org"].slots) == (2, 2)


@pytest.mark.parametrize(("said", "parent"), [([], "slot1"), (["gpu1", "gpu2"], "gpu1")])
def test_a_data_slot_that_only_its_starter_shows_invents_no_parent_of_its_own(said, parent):
    slots = [Slot(name, "a", SlotKind.PARTITIONABLE, "Unclaimed", "Idle", Origin.STARTD) for name in said]
    joined = {slot.name: slot for slot in join_slots("a", 1, slots, {7: starter(7, "data1_3")}, {})}
    assert joined.keys() == {*said, parent, "data1_3"}
    assert (joined["data1_3"].parent, joined["data1_3"].holds_data) == (parent, True)


def test_a_slot_may_have_any_prefix():
    assert all(map(is_slot_name, ["slot1", "vm2", "data1_3", "gpu-a1_10", "big_mem3"]))
    assert not any(map(is_slot_name, ["12.0", "12", "old", "testing", "20261225T131228", ""]))


@pytest.mark.parametrize("other", [starter(78, "data1_3"), starter(78, None, "9.0")])
def test_another_kind_of_starter_does_not_hide_a_phantom(other):
    node = machine(EXEC1, "STARTD", other, starter(83, "slot1_1", "1.0"))
    assert watched(common_files(), node) == ([("phantom-job", HEAD, "1.1")], [])


def test_a_data_slots_shadow_does_not_hide_a_job_without_one():
    head = machine(HEAD, "SCHEDD", shadow(170, None, "1.-1000"), shadow(175, "1.0"))
    assert watched(common_files(), head) == ([("phantom-job", HEAD, "1.1")], [])


@pytest.mark.parametrize(
    "node",
    [
        machine(EXEC1, "STARTD", starter(78, None)),
        machine(HEAD, "SCHEDD", shadow(170, None, "what")),
        machine(HEAD, "SCHEDD", shadow(170, "77.0")),
    ],
)
def test_a_process_that_may_serve_any_job_is_a_blind_spot(node):
    assert watched(common_files(), node) == ([], [(node.name, "phantom jobs")])


def test_the_shadow_of_a_job_that_has_just_left_is_none():
    ads = common_files()
    ads.judge(machine(HEAD, "SCHEDD", shadow(170, "77.0")))
    assert not ads.blind_spots


@pytest.mark.parametrize(("code", "is_known"), [(9, True), (10, True), (11, False), ("held", False), (None, False)])
def test_no_status_makes_a_job_vanish(code, is_known):
    ads = common_files()
    ads.read_queue(**{"1.1": {"JobStatus": code}})
    ads.judge()
    assert (ads.pool.job(JobKey(HEAD, "1.1")).status is not JobStatus.UNKNOWN) == is_known
    assert [spot.what for spot in ads.blind_spots] == ([] if is_known else ["the state of 1 job"])


def test_a_node_sees_the_slot_that_its_startd_could_not_make():
    ads, node = common_files(), machine("other", "STARTD")
    node = replace(node, daemons=(Daemon("STARTD", 1, 60, broken="Could not create type1 slots"),))
    assert ads.judge(node) == [("broken-slot", "other", "other")]
    assert "Could not create" in ads.findings[0].summary


def test_a_machine_that_only_the_failed_collector_listed_is_unseen_and_has_not_left():
    ads = common_files()
    ads.advance(900, [EXEC2])
    ads.judge()
    ads.send("pool_slots", reload=True)
    ads.advance(10, [EXEC2])
    outage = {"since": ads.now - 20, "failures": 4, "why": "Connection refused"}
    other = {"name": HEAD, "outage": outage, "lacks": 0, "adds": 0, "example": ""}
    ads.send("pool_collectors", shown=EXEC2, others=[other])
    found = ads.judge()
    assert ("collector-unreachable", HEAD, HEAD) in found
    assert f"shown as {EXEC2} has it" in ads.finding("collector-unreachable").summary
    assert not any("dropped out" in each.summary for each in ads.findings)
    assert [spot.what for spot in ads.pool.blind_spots] == [f"1 machine, such as {EXEC1}"]

    ads.send("pool_collectors", shown=EXEC2, others=[{**other, "outage": None, "adds": 1, "example": EXEC1}])
    assert [spot.what for spot in ads.pool.blind_spots] == [f"the pool as {HEAD} has it"]
