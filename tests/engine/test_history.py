import gc
import tracemalloc

from condortop.engine.config.settings import Config
from condortop.engine.replay.history import StateHistory
from condortop.model.finding import Finding, Severity
from condortop.model.machine import Machine
from condortop.model.process import Process, Role
from condortop.model.state import State

STUCK = Finding("stuck-starter", Severity.CRITICAL, "exec1", "slot1_1", "", "", 0, 0)


def state_at(now, processes=None, findings=()):
    machine = Machine("exec1", "exec1", now, processes=processes or {})
    return State(now=now, machines={"exec1": machine}, findings=findings)


def job(pid):
    return Process(pid, 1, pid, 0.0, "sh", Role.JOB, ("sh", f"{pid:0300}"))


def test_a_process_that_has_gone_can_be_found_again():
    history = StateHistory(Config())
    for now in range(100, 200, 2):
        history.keep(state_at(now, {7: job(7)} if now == 150 else {}))
    assert list(history.at(151).machines["exec1"].processes) == [7]
    assert [history.beside(150, steps).now for steps in (-1, 1, -999)] == [148, 152, 100]
    assert history.beside(198, 1) is None


def test_it_forgets_what_is_older_than_its_minutes():
    history = StateHistory(Config(history_minutes=1))
    for now in range(100, 400, 2):
        history.keep(state_at(now, findings=(STUCK,) if now in (110, 390) else ()))
    assert (history.start, history.end) == (338, 398)
    assert [moment.time for moment in history.moments] == [390]


def test_a_burst_of_states_is_thinned_but_not_the_one_with_a_new_finding():
    history = StateHistory(Config())
    for now, findings in ((100, ()), (100.1, ()), (100.2, (STUCK,)), (100.3, (STUCK,))):
        history.keep(state_at(now, findings=findings))
    assert (len(history), history.end, len(history.moments)) == (2, 100.2, 1)


def test_a_clock_set_back_starts_it_afresh():
    history = StateHistory(Config())
    for now in (100, 102, 50, 52):
        history.keep(state_at(now))
    assert (history.start, history.end, len(history)) == (50, 52, 2)


def test_zero_minutes_keep_nothing():
    history = StateHistory(Config(history_minutes=0))
    history.keep(state_at(100))
    assert not history


def test_under_churn_the_real_memory_stays_near_its_bound():
    history = StateHistory(Config(history_megabytes=2))
    processes = {pid: job(pid) for pid in range(500)}
    tracemalloc.start()
    try:
        for tick in range(200):
            processes = dict(processes)
            for pid in list(processes)[:20]:
                del processes[pid]
                processes[pid + 500] = job(pid + 500)
            for pid in list(processes)[:100]:
                processes[pid] = processes[pid]._replace(cpu=tick + 0.5, cpu_history=(tick + 0.5,) * 12)
            history.keep(state_at(100 + 2 * tick, processes))
        gc.collect()
        held, kept = tracemalloc.get_traced_memory()[0], len(history)
        del history
        freed = held - tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 10 < kept < 200
    assert 1 << 20 < freed < 2.5 * (1 << 20)
