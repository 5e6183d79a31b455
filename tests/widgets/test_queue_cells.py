from condortop.model.job_status import JobStatus
from condortop.model.pool import Job, Pool
from condortop.widgets.base.spans import text_of
from condortop.widgets.queue.cells import place


def test_a_parallel_jobs_machines_are_named_in_natural_order():
    job = Job("1.0", "head", "head", JobStatus.RUNNING, slots=("slot1@node10", "slot1@node2", "slot2@node2"))
    assert text_of(place(job, Pool())) == "3 slots on node2, node10"
