"""Causes in the gridmanager and the job router, as HTCondor 7 to 25 words them."""

from ..kinds import GRID_RESOURCE_DOWN, LAUNCH_FAILURE
from .known_cause import KnownCause, Proof

# fmt: off
GRID = (
    KnownCause(
        GRID_RESOURCE_DOWN, "cannot start or keep its helper (GAHP), through which it reaches the site",
        "Run the program that the *_GAHP setting names by hand, as the job's owner. For a remote batch system, that "
        "owner's `ssh` to it must work without a question.",
        "Failed to start GAHP server", "Failed to read GAHP server version", "Error starting *GAHP",
        "Error initializing GAHP", "Gahp Server (pid=* unexpectedly", "Gahp Server (pid=* unresponsive for",
        "GAHP: Failed to initialize from file", subject="GRIDMANAGER"),
    KnownCause(
        GRID_RESOURCE_DOWN, "cannot reach a site, so the jobs for it stay idle",
        "Test the site from here as the job's owner, with `condor_ping -verbose`, `condor_ce_ping` or `ssh`. A refused "
        "or expired credential looks like a site that is down. The jobs go on when it answers.",
        "resource * is now down", "resource * is still down", "Detected Down Grid Resource",
        "Detected Down Globus Resource", subject="GRIDMANAGER"),
    KnownCause(
        LAUNCH_FAILURE, "cannot hand jobs to the batch system",
        "Submit a job to the batch system by hand, as the same user. The line has what its submit command said.",
        "blah_job_submit() failed", subject="GRIDMANAGER"),
    KnownCause(
        LAUNCH_FAILURE, "has a route that it cannot use",
        "`condor_job_router_info -config` shows the routes as it reads them. Correct that one, and reconfigure it.",
        "JobRouter CONFIGURATION ERROR", "ERROR in route ", "JobRouter failure in pre-route transform",
        proof=Proof.ONCE, subject="JOB_ROUTER"),
    KnownCause(
        LAUNCH_FAILURE, "cannot submit the routed jobs",
        "JOB_ROUTER_SCHEDD2_NAME and _POOL must name the batch schedd and its collector. That schedd must accept the "
        "router as any owner (QUEUE_SUPER_USER_MAY_IMPERSONATE); its SchedLog tells why it does not.",
        "JobRouter failure (*): failed to submit job", "ERROR (*) Can't find address of schedd",
        "ERROR (schedd *) Failed to ", subject="JOB_ROUTER"),
    KnownCause(
        LAUNCH_FAILURE, "does not see the jobs that it has submitted",
        "JOB_ROUTER_SCHEDD2_SPOOL or _JOB_QUEUE_LOG must name the batch schedd's own queue, and be readable.",
        "submitted job is still not in job queue mirror", subject="JOB_ROUTER"),
)
# fmt: on
