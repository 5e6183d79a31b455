"""Memory, frozen jobs, GPUs and strays: from the probe's messages to the findings."""

from dataclasses import replace

import pytest

from condortop.diagnosis.runner import Runner
from condortop.model.process import Role
from condortop.model.slot import Origin
from condortop.model.state import State
from condortop.model.tuning import Tuning
from support.resources import (
    FULL_OF_CACHE,
    NEARLY_FULL,
    STARTER,
    SUSPENDED_WITH_SHARED,
    captured_cgroup,
    card,
    later,
    machine_with,
    slot_of,
)

MEGABYTE = 1 << 20
ONE_GPU = {"GPUs": 1, "AssignedGPUs": "GPU-00000000"}


def findings(*machines, kinds=None):
    rules = Runner(Tuning(), live=True)
    found = [rules.judge(State(machines={"localhost": machine})) for machine in machines][-1].findings
    return [each for each in found if kinds is None or each.kind in kinds]


def after(seconds, machine, kinds=None):
    return findings(machine, later(machine, seconds), kinds=kinds)


def gpu_spots(machine):
    return [spot.why for spot in machine.blind_spots if "GPU" in spot.what]


def with_processes(machine, *processes, without=()):
    kept = {pid: each for pid, each in machine.processes.items() if pid not in without}
    return replace(machine, processes=kept | {each.pid: each for each in processes})


def job_of(machine):
    return machine.processes[STARTER.job_pid]


def test_memory_that_cannot_be_reclaimed_is_near_the_limit_once_it_lasts():
    machine = machine_with(captured_cgroup(NEARLY_FULL))
    assert after(2, machine) == []
    [finding] = after(6, machine)
    assert (finding.kind, finding.severity.value, finding.job.id) == ("near-memory-limit", "info", STARTER.job)
    assert "119M of its cgroup's limit of 128M (93%)" in finding.summary


def test_a_cgroup_full_of_cache_is_well():
    machine = machine_with(captured_cgroup(FULL_OF_CACHE))
    assert slot_of(machine).cgroup.memory > 127 * MEGABYTE
    assert slot_of(machine).memory_used_mb < 1
    assert after(6, machine) == []


def test_files_in_shared_memory_count_and_are_named():
    cgroup = captured_cgroup(SUSPENDED_WITH_SHARED) | {"frozen": False}
    assert slot_of(machine_with(cgroup)).memory_used_mb == pytest.approx(200, abs=1)
    assert after(6, machine_with(cgroup), ["near-memory-limit"]) == []
    [finding] = after(6, machine_with(cgroup | {"limit": 210 * MEGABYTE}), ["near-memory-limit"])
    assert "/dev/shm" in finding.summary


def test_a_kill_that_the_job_survived_is_told():
    [finding] = after(6, machine_with(captured_cgroup(FULL_OF_CACHE) | {"oom_kills": 2}))
    assert "has killed 2 processes" in finding.summary


def test_without_a_limit_much_memory_is_only_overuse():
    cgroup = captured_cgroup(NEARLY_FULL) | {"limit": None, "memory": 900 * MEGABYTE}
    assert [each.kind for each in after(6, machine_with(cgroup))] == ["over-memory"]


def test_a_process_outside_its_jobs_cgroup_still_counts():
    machine = machine_with(captured_cgroup(FULL_OF_CACHE), {"unmapped_mb": 900, "largest_mb": 900})
    assert [each.kind for each in after(6, machine)] == ["over-memory"]


@pytest.mark.parametrize(
    ("sizes", "shown", "is_over"),
    [
        ({"unmapped_mb": 0, "largest_mb": 0}, 0, False),  # all of it is a mapped file
        ({"unmapped_mb": 900, "largest_mb": 60}, 900, False),  # it may be shared, and only root can tell
        ({"unmapped_mb": 900, "largest_mb": 60, "own_mb": 70}, 70, False),
        ({"unmapped_mb": 900, "largest_mb": 60, "own_mb": 880}, 880, True),
    ],
)
def test_memory_without_a_cgroup(sizes, shown, is_over):
    machine = machine_with(sizes=sizes)
    machine = with_processes(machine, job_of(machine)._replace(rss=4000 * MEGABYTE))
    assert slot_of(machine).memory_used_mb == shown
    assert bool(after(6, machine)) == is_over


def test_a_frozen_job_is_stalled_unless_it_is_suspended():
    cgroup = captured_cgroup(SUSPENDED_WITH_SHARED)
    suspended = machine_with(cgroup, ad={"Activity": "Suspended"})
    assert job_of(suspended).state == "F"
    assert [each for each in after(4000, suspended, ["stalled-job"]) if str(each.job) == STARTER.job] == []
    busy = machine_with(cgroup)
    [finding] = after(11, busy, ["stalled-job"])
    assert "frozen" in finding.summary
    # The startd's last word is from before the freezing.
    assert findings(later(busy, 1), replace(busy, time=busy.time + 12), kinds=["stalled-job"]) == []


def test_a_startds_first_answer_is_enough_for_a_job_that_was_frozen_before_it():
    answered = machine_with(captured_cgroup(SUSPENDED_WITH_SHARED))
    unasked = replace(answered, slots=tuple(slot._replace(origin=Origin.PROCESSES) for slot in answered.slots))
    assert after(11, unasked, ["stalled-job"]) == []
    [finding] = findings(unasked, later(answered, 6), kinds=["stalled-job"])
    assert "frozen" in finding.summary


def test_a_gpu_is_idle_after_half_an_hour_and_any_use_starts_that_again():
    idle, busy = (machine_with(gpus=[card(0, use), card(1, 0)], ad=ONE_GPU) for use in (0, 60))
    assert after(1700, idle, ["idle-gpu"]) == []
    [finding] = after(1801, idle, ["idle-gpu"])
    assert "GPU 0 unused" in finding.summary and "No process has it open" in finding.summary
    assert findings(idle, later(busy, 900), later(idle, 1801), kinds=["idle-gpu"]) == []


@pytest.mark.parametrize(("average", "use", "is_idle"), [(0.0, 0, True), (0.6, 0, False), (0.0, 90, False)])
def test_one_look_finds_a_gpu_that_the_job_has_never_used(average, use, is_idle):
    machine = machine_with(gpus=[card(0, use)], ad=ONE_GPU | {"GPUsAverageUsage": average})
    assert bool(findings(later(machine, 3600), kinds=["idle-gpu"])) == is_idle


def test_one_idle_card_of_two_is_named():
    ad = {"GPUs": 2, "AssignedGPUs": "GPU-00000000,GPU-11111111"}
    [finding] = after(1801, machine_with(gpus=[card(0, 95), card(1, 0)], ad=ad), ["idle-gpu"])
    assert "GPU 1, of the 2 GPUs that it holds," in finding.summary


def test_cudas_numbers_are_not_trusted_against_the_processes():
    ad = {"GPUs": 1, "AssignedGPUs": "CUDA0"}
    assert after(1801, machine_with(gpus=[card(0, 0), card(1, 95)], ad=ad), ["idle-gpu"])
    assert not after(1801, machine_with(gpus=[card(0, 0), card(1, 95, [STARTER.job_pid])], ad=ad), ["idle-gpu"])


@pytest.mark.parametrize(
    ("facts", "why"),
    [
        ({"gpus": [card(0, None)]}, "MIG"),
        ({"gpus": [card(0, 0)], "failure": "nvidia-smi failed: no answer in 8 s"}, "no answer"),
        ({}, "not in PATH"),
    ],
)
def test_a_gpu_that_cannot_be_measured_is_a_blind_spot_and_not_idle(facts, why):
    machine = machine_with(ad=ONE_GPU, **facts)
    [spot] = gpu_spots(machine)
    assert why in spot
    assert after(1801, machine, ["idle-gpu"]) == []
    assert gpu_spots(machine_with(**facts)) == []


@pytest.mark.parametrize(("user", "severity"), [("alice", "info"), ("bob", "warning")])
def test_a_stray_gets_no_advice_to_kill_it(user, severity):
    machine = machine_with()
    stray = job_of(machine)._replace(pid=9999, ppid=1, role=Role.STRAY, starter=None, slot=None, job=None, user=user)
    [finding] = after(6, with_processes(machine, stray))
    assert (finding.kind, finding.severity.value, finding.intent) == ("orphan-process", severity, None)
    assert "kill" not in finding.remedy.lower()


def test_a_container_is_no_orphan_while_dockers_client_waits_for_it():
    machine = machine_with()
    client = job_of(machine)._replace(role=Role.HELPER, runtime="docker")
    init = job_of(machine)._replace(pid=9999, ppid=9000, runtime="docker")
    assert after(6, with_processes(machine, client, init)) == []
    [finding] = after(6, with_processes(machine, init._replace(role=Role.ORPHAN), without=[STARTER.pid, client.pid]))
    assert finding.summary.startswith("The Docker container (pid 9999")


def test_a_glidein_is_an_orphan_once_its_starter_is_gone():
    machine = machine_with()
    master = job_of(machine)._replace(role=Role.MASTER, name="condor_master", master=STARTER.job_pid)
    children = [pid for pid, each in machine.processes.items() if each.ppid == master.pid]
    assert after(6, with_processes(machine, master, without=children)) == []
    [finding] = after(6, with_processes(machine, master, without=[STARTER.pid, *children]))
    assert (finding.kind, finding.pid, finding.intent) == ("orphan-process", master.pid, None)
