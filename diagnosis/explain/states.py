"""A slot's states and activities (condor_utils/condor_state.cpp)."""

STATES = {
    "Owner": "not offered to jobs, because IS_OWNER is true; every new slot passes through this",
    "Unclaimed": "free for a job",
    "Matched": "promised to a schedd, which has yet to claim it",
    "Claimed": "held by a schedd for its jobs",
    "Preempting": "the claim is being ended; this also happens for a moment at every claim's normal end",
    "Backfill": "running filler work until a job comes",
    "Drained": "taking no new job, because the machine is being drained",
    "Delete": "the dynamic slot is removed, and its resources go back to the partitionable slot",
    "Shutdown": "the startd is shutting down",
}
ACTIVITIES = {
    "Idle": "no job is running",
    "Busy": "a job is running, or its files are being transferred",
    "Suspended": "the job is stopped for now, by the SUSPEND policy or a command",
    "Retiring": "the job may use up its retirement time, and then the claim ends",
    "Vacating": "a job that is still there is asked to stop, and has its vacate time to do so",
    "Killing": "a job that is still there is killed outright",
    "Benchmarking": "the startd is measuring the machine's speed",
    "Cleaning": "the job has ended, and its starter is tidying up",
}
