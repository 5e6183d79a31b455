import pytest

from condortop.model.capacity import Amounts, Capacity, JobSize, read_size, rooms_of
from condortop.model.problem import Problem
from support.ads import EXEC1, EXEC2, Ads

ONE, TWO = f"slot1@{EXEC1}", f"slot1@{EXEC2}"


def capacity_of(ads):
    return Capacity(map(rooms_of, ads.pool.machines.values()))


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("8 32G", JobSize(8, 32768)),
        ("8 CPUs and 32 GB", JobSize(8, 32768)),
        ("8, 32", JobSize(8, 32768)),
        ("1gpu 1.5GiB", JobSize(1, 1536, 1)),
        ("512m 2 cores", JobSize(2, 512)),
        ("64", JobSize(64, 0)),
    ],
)
def test_a_size_is_read_as_people_write_it(typed, size):
    assert read_size(typed) == size
    assert read_size(str(size)) == size


@pytest.mark.parametrize("typed", ["", "big", "0", "-1", "1.5", "8 32G 4G", "8 32K", "8x", "9" * 40])
def test_anything_else_is_refused_with_an_example(typed):
    with pytest.raises(Problem, match="8 32G"):
        read_size(typed)


def test_a_job_must_fit_one_slot_and_what_fits_nothing_is_stranded():
    ads = Ads()
    ads.update_slot(ONE, Cpus=20, Memory=70 * 1024)
    ads.update_slot(TWO, Cpus=12, Memory=500, GPUs=2)
    capacity = capacity_of(ads)
    assert capacity.free == Amounts(32, 70 * 1024 + 500, 2)
    assert (capacity.jobs(JobSize(8, 32768)), capacity.machines(JobSize(8, 32768))) == (2, 1)
    assert capacity.jobs(JobSize(1, 8192)) == 8
    assert capacity.jobs(JobSize(24, 0)) == capacity.jobs(JobSize(1, 1024, 1)) == 0
    assert capacity.stranded == Amounts(12, 500, 2)
    assert capacity.left_over(JobSize(8, 32768)) == Amounts(4 + 12, 6 * 1024 + 500, 2)


def test_a_static_slot_takes_one_job_however_large_it_is():
    ads = Ads()
    ads.remove(EXEC2)
    ads.update_slot(ONE, SlotType="Static", Cpus=16, Memory=65536)
    assert capacity_of(ads).jobs(JobSize(1, 1024)) == 1
    assert capacity_of(ads).left_over(JobSize(1, 1024)) == Amounts()
    assert capacity_of(ads).left_over(JobSize(32, 1024)) == Amounts(16, 65536)


@pytest.mark.parametrize(
    "closed", [{"Draining": True}, {"State": "Owner"}, {"Offline": True}, {"START =?= false": True}]
)
def test_a_machine_that_takes_no_jobs_offers_nothing(closed):
    ads = Ads()
    ads.remove(EXEC2)
    assert capacity_of(ads).free.cpus == 5
    ads.update_slot(ONE, **closed)
    assert capacity_of(ads).free == Amounts()


def test_backfill_slots_do_not_count_a_machine_twice():
    ads = Ads()
    before = ads.pool.machines[EXEC1].totals
    ads.update_slot(f"slot2@{EXEC1}", like=ONE, BackfillSlot=True, Cpus=3, **{"START =?= false": True})
    ads.update_slot(f"slot2_1@{EXEC1}", like=f"slot1_1@{EXEC1}", BackfillSlot=True, Cpus=2)
    machine = ads.pool.machines[EXEC1]
    assert (machine.totals.cpus, machine.totals.memory_mb) == (8, before.memory_mb)
    assert (machine.totals.cpus_claimed, machine.totals.cpus_refused, ads.pool.totals.cpus) == (5, 0, 16)
    assert Capacity([rooms_of(machine)]).jobs(JobSize(1, 0)) == 5  # its backfill job makes way
    ads.update_slot(f"slot2_1@{EXEC1}", Cpus=8)  # until it is evicted, it overlaps the others
    assert ads.pool.machines[EXEC1].totals.cpus_claimed == 8
