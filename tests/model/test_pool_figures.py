"""The sums behind the views of waste, trends and settings."""

from condortop.model.accounting import ranked_by_waste, use_in
from condortop.model.job_status import JobStatus
from condortop.model.pool import ConfigEntry, Pool, Totals
from condortop.model.settings import differences
from condortop.model.slot import Origin, Slot, SlotKind
from condortop.model.trends import MOST_SAMPLES, JobTimes, Load, loads_before, with_sample
from condortop.probe.condor.config_dump import read_summary
from condortop.widgets.pool.trends import peaks


def test_waste_is_the_largest_unused_share_and_what_is_unmeasured_is_none():
    def slot(job, **figures):
        return Slot(
            f"slot{job}", "a", SlotKind.DYNAMIC, "Claimed", "Busy", Origin.COLLECTOR, job=job, user="alice@x", **figures
        )

    slots = (
        slot("1.0", cpus=4, cpus_used=0.0),
        slot("1.1", cpus=1, cpus_used=9.0),
        slot("2.0", cpus=1, cpus_used=1.0, gpus=1, gpus_used=0.0),
        slot("3.0", cpus=8, memory_mb=900),
    )
    pool = Pool(totals=Totals(cpus=16, memory_mb=1000, gpus=2))
    ranked = ranked_by_waste(pool, [use_in(slots)])
    assert [(each.cluster.number, each.waste(pool)) for each in ranked] == [("2", 0.5), ("1", 0.25), ("3", 0)]


def test_the_past_is_worked_out_from_the_times_in_jobs_ads():
    jobs = [
        JobTimes(JobStatus.COMPLETED, 10, 20, 40, 4),
        JobTimes(JobStatus.RUNNING, 15, 30, 30, 1),
        JobTimes(JobStatus.HELD, 15, None, 35, 1),
        JobTimes(JobStatus.REMOVED, 5, None, 12, 1),
        JobTimes(JobStatus.IDLE, 99, None, 99, 1),
    ]
    assert loads_before(jobs, 12, 50) == [
        Load(12, running=0, idle=1, held=0, cpus=0),
        Load(15, 0, 3, 0, 0),
        Load(20, 1, 2, 0, 4),
        Load(30, 2, 1, 0, 5),
        Load(35, 2, 0, 1, 5),
        Load(40, 1, 0, 1, 1),
    ]


def test_samples_are_bounded_and_a_graph_keeps_a_short_peak():
    loads = []
    for second in range(1, 2 * MOST_SAMPLES):
        loads = with_sample(loads, Load(second, second % 2, 0, 0, 0))
    assert len(loads) <= MOST_SAMPLES and loads[0].time == 1
    spike = [Load(0, 1, 0, 0, 0), Load(51, 9, 0, 0, 0), Load(52, 1, 0, 0, 0)]
    assert [each.running for each in peaks(spike, 100, 4)] == [1, 1, 9, 1]


def test_the_setting_with_the_fewest_odd_machines_comes_first():
    def entries(**values):
        return [ConfigEntry(name, value, value, "/etc/condor/x") for name, value in values.items()]

    found = differences(
        {
            "a": entries(IP="1", MEMORY="8", SAME="x"),
            "b": entries(IP="2", MEMORY="8", SAME="x", start="false"),
            "c": entries(IP="3", MEMORY="16", SAME="x"),
            "d": entries(IP="4", MEMORY="16", same="x"),
        }
    )
    assert [each.name for each in found] == ["START", "MEMORY", "IP"]
    assert [(each.written, each.hosts) for each in found[0].variants] == [("false", ("b",)), (None, ("a", "c", "d"))]


def test_a_summary_keeps_each_settings_file_and_a_value_of_several_lines():
    text = "# MASTER\n#\n# from /a\n#\nEMPTY = \nLONG @=end\n  X = 1\n# from here\n@end\n\n# from /b\nB = $(A) = 2\n"
    assert [(each["Written"], each["Where"]) for each in read_summary(text)] == [
        (["EMPTY", ""], "/a"),
        (["LONG", "X = 1\n# from here"], "/a"),
        (["B", "$(A) = 2"], "/b"),
    ]
