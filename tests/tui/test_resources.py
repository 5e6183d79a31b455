from dataclasses import replace

from condortop.model.resources import Pressure
from condortop.model.state import State
from support.resources import STARTER, SUSPENDED_WITH_SHARED, captured_cgroup, card, machine_with
from support.screen import screen_of


def state_of(machine):
    return State(now=machine.time, machines={machine.key: machine})


async def test_the_resources_tab_splits_memory_and_names_a_stranger_on_the_gpu():
    cgroup = captured_cgroup(SUSPENDED_WITH_SHARED) | {"cpu_quota": 0.5, "throttled_seconds": 75, "oom_kills": 1}
    gpus = [card(0, 87, [STARTER.job_pid, 9999])]
    ad = {"GPUs": 1, "AssignedGPUs": "GPU-00000000,MIG-12ab", "Disk": 2048, "DiskUsage": 1024}
    async with screen_of(state_of(machine_with(cgroup, gpus=gpus, ad=ad))) as screen:
        await screen.shows("Claimed/Frozen", "FROZEN", "0.9/1")
        await screen.click_on(STARTER.slot + " ", times=2)
        await screen.shows("7 Resources")
        await screen.press("7")
        await screen.shows("87% in use, 2 processes", "1.0M of 2.0M given, as HTCondor last measured it")
        for row in [
            ("shared", "200M"),
            ("limit", "256M"),
            ("OOM kills", "1"),
            ("throttled", "1m15s"),
            ("pid 9999", "not one of HTCondor's"),
            ("MIG-12ab", "does not show it"),
            ("Cgroup", "frozen", "v1"),
        ]:
            assert screen.line_with(*row)


async def test_a_narrow_header_has_the_pressure_only_when_it_is_high():
    def under(pressure):
        machine = machine_with()
        return state_of(replace(machine, usage=replace(machine.usage, pressure=pressure)))

    async with screen_of(under(Pressure(90, 3, 0)), size=(80, 24)) as screen:
        assert "wait" not in await screen.shows("Load")
        await screen.publish(under(Pressure(90, 3, 45)))
        await screen.shows("I/O wait 45%")
