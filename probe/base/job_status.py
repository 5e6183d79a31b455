"""The values of a job's JobStatus. The probe imports nothing of ours, so model/job_status.py has them too.

They are plain integers, so that they go into constraints and JSON as numbers on every Python.
"""

IDLE = 1
RUNNING = 2
REMOVED = 3
COMPLETED = 4
HELD = 5
TRANSFERRING = 6
SUSPENDED = 7

IN_A_RUN = (RUNNING, TRANSFERRING, SUSPENDED)
# The same as a ClassAd expression.
IS_IN_A_RUN = f"(JobStatus=={RUNNING}||JobStatus=={TRANSFERRING}||JobStatus=={SUSPENDED})"
