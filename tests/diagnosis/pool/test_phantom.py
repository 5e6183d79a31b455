from dataclasses import replace

from condortop.model.intent import Intent
from condortop.model.job_key import JobKey
from condortop.model.machine import Contact, Daemon, Link, LinkState
from condortop.model.process import Role
from condortop.model.verbs import Verb
from support.ads import EXEC1, HEAD, Ads, machine, process
from support.findings import cause_of

PHANTOM = ("phantom-job", HEAD, "1.0")
LEFT = ("stale-slot", EXEC1, "slot1_1")
SHADOW = process(93, Role.SHADOW, job="1.0")


def head(*shadows):
    return machine(HEAD, "SCHEDD", *shadows)


def shadows_but(ads, *jobs):
    running = [job for job in ads.pool.queues[HEAD].jobs.values() if job.has_shadow and job.id not in jobs]
    return [process(100 + index, Role.SHADOW, job=job.id) for index, job in enumerate(running)]


def node_with(*slots):
    return machine(EXEC1, "STARTD", *(process(70 + n, Role.STARTER, slot=slot) for n, slot in enumerate(slots)))


def test_the_head_knows_without_ssh_that_a_job_has_outlived_its_startd():
    ads = Ads("phantom")
    assert ads.judge(head(SHADOW)) == [LEFT]
    assert ads.unsettled
    ads.now += 6
    assert ads.judge(head(SHADOW)) == [PHANTOM, LEFT]
    phantom = ads.finding("phantom-job")
    assert (phantom.pid, phantom.intent) == (
        93,
        Intent(Verb.KILL, HEAD, process=SHADOW.key, jobs=(JobKey(HEAD, "1.0"),)),
    )
    assert f"condortop kill 93 --host {HEAD}." in phantom.remedy
    assert cause_of("stale-slot", [*ads.findings, phantom]) == phantom.id


def test_it_clears_with_the_shadow_although_the_queue_is_a_minute_old():
    ads = Ads("phantom")
    ads.judge(head(SHADOW))
    ads.now += 6
    assert PHANTOM in ads.judge(head(SHADOW))
    for shadows in ([], [process(200, Role.SHADOW, ads.now, job="1.0")]):
        for _ in range(3):
            ads.now += 8
            assert PHANTOM not in ads.judge(head(*shadows))


def test_no_shadow_is_offered_for_killing_when_two_carry_the_id():
    ads = Ads("phantom")
    ads.now += 60
    ads.read_queue()
    assert PHANTOM in ads.judge(head(SHADOW, process(94, Role.SHADOW, job="1.0")))
    assert ads.finding("phantom-job").intent is None


def test_a_submit_machine_that_is_not_watched_needs_a_queue_read_well_after_the_restart():
    ads = Ads("phantom")
    assert PHANTOM not in ads.judge()
    ads.now += 60
    ads.read_queue()
    assert PHANTOM in ads.judge()
    assert ads.finding("phantom-job").pid is None


def test_a_job_with_no_starter_on_a_watched_node():
    ads = Ads()
    machines = head(*shadows_but(ads)), node_with("slot1_2", "slot1_3")
    assert ads.judge(*machines) == []
    ads.now += 11
    assert ads.judge(*machines) == [PHANTOM]
    assert ads.judge(machines[0], replace(machines[1], link=Link(LinkState.DOWN))) == []


def test_a_starter_of_unknown_slot_may_be_the_jobs():
    ads = Ads()
    for _ in range(3):
        assert ads.judge(head(*shadows_but(ads)), node_with(None, "slot1_2", "slot1_3")) == []
        ads.now += 11


def test_a_job_that_ended_after_the_queue_was_read_is_no_phantom():
    ads = Ads()
    machines = head(*shadows_but(ads, "1.0")), node_with("slot1_2", "slot1_3")
    for _ in range(5):
        assert ads.judge(*machines) == []
        assert not ads.unsettled
        ads.now += 12
    ads.read_queue(gone=["1.0"])
    assert ads.judge(*machines) == []


def test_a_running_job_with_no_shadow_across_two_looks_at_the_queue():
    ads = Ads()
    submit = head(*shadows_but(ads, "1.0"))
    assert ads.judge(submit) == []
    ads.now += 60
    ads.read_queue()
    assert ads.judge(submit) == [PHANTOM]
    assert "no shadow" in ads.finding("phantom-job").summary


def test_jobs_that_never_have_a_shadow():
    ads = Ads()
    submit = head(*shadows_but(ads, "1.0", "1.1"))
    for _ in range(3):
        ads.read_queue(**{"1.0": {"JobUniverse": 7}, "1.1": {"JobUniverse": 12}})
        assert ads.judge(submit) == []
        ads.now += 60


def test_a_lone_node_sees_the_dead_startds_job_in_the_collector():
    ads = Ads("phantom")
    listed = ads.pool.machines[EXEC1]
    fields = {"started": listed.startds[""].born, "claims": listed.slots, "collector": Contact(ads.now)}
    node = machine(EXEC1, "STARTD", **fields)
    assert ads.judge(node, pool=False) == []
    ads.now += 6
    assert ads.judge(node, pool=False) == [("phantom-job", EXEC1, "1.0")]
    assert HEAD in ads.finding("phantom-job").remedy
    runs_again = machine(EXEC1, "STARTD", process(70, Role.STARTER, slot="slot1_2", job="1.0"), **fields)
    assert ads.judge(runs_again, pool=False) == []


def test_another_schedds_shadow_of_the_same_id_is_never_the_one_to_kill():
    ads = Ads("phantom")
    first = head(SHADOW, process(94, Role.SHADOW, job="1.0", daemon="SCHEDD2"))
    both = replace(first, daemons=(*first.daemons, Daemon("SCHEDD2", 1, 61, schedd=f"second@{HEAD}")))
    ads.judge(both)
    ads.advance(60)
    assert PHANTOM in ads.judge(both)
    assert ads.finding("phantom-job").pid == SHADOW.pid
