import pytest

from condortop.model.join import parent_of
from condortop.model.order import job_order, name_order, slot_order
from condortop.model.text import duration, printable, size


@pytest.mark.parametrize(
    ("seconds", "text"), [(-3, "0s"), (59.9, "59s"), (185, "3m05s"), (7800, "2h10m"), (442800, "5d03h")]
)
def test_duration(seconds, text):
    assert duration(seconds) == text


@pytest.mark.parametrize(
    ("count", "text"), [(0, "0B"), (999, "999B"), (1000, "1.0K"), (1.5 * 2**20, "1.5M"), (120 * 2**30, "120G")]
)
def test_size(count, text):
    assert size(count) == text


def test_printable_spells_out_controls_and_keeps_letters():
    assert printable("é\x1b[1m\n\udc80") == "é\\x1b[1m\\n\\x80"
    assert printable("a\nb", keep_newlines=True) == "a\nb"


def test_slots_sort_by_number_each_after_its_parent():
    names = [
        "slot1",
        "slot1_2",
        "data1_3",
        "slot1_10",
        "slot2",
        "slot2_1",
        "gpu3",
        "slot10",
        "slot1@bob.7",
        "slot1_1@bob.7",
    ]
    assert sorted(set(names), key=slot_order) == names
    assert [parent_of(name) for name in names[-3:]] == [None, None, "slot1@bob.7"]


def test_jobs_and_machines_sort_by_number():
    jobs, machines = ["9.2", "9.10", "10.0"], ["gpu1", "Node2", "node10"]
    assert sorted(set(jobs), key=job_order) == jobs
    assert sorted(set(machines), key=name_order) == machines
