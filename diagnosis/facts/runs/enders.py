"""Who ended a run, in plain words, and what to do when they keep doing it."""

from .run import Ender

# For each ender: who it is, and the remedy.
_WORDS = {
    Ender.POLICY: (
        "{host}'s policy ({means})",
        "See why it holds for this job: `condor_config_val -name {name} -startd -v {means}`. "
        "Change the policy, or keep the job off that machine.",
    ),
    Ender.RANK: (
        "{host}'s RANK, for a job that the machine prefers",
        "Give jobs time to finish with MAXJOBRETIREMENTTIME, or keep this job off machines that rank others higher.",
    ),
    Ender.PRIORITY: (
        "the negotiator, for a user with better priority",
        "See `condor_userprio`; limit it with PREEMPTION_REQUIREMENTS or MAXJOBRETIREMENTTIME.",
    ),
    Ender.DRAIN: (
        "a drain of {host}",
        "Drain less often (condor_drain, the DEFRAG_* settings), or let jobs finish with MAXJOBRETIREMENTTIME.",
    ),
    Ender.LEASE: (
        "{host}, when the claim's lease ran out",
        "The schedd's keep-alives do not reach the startd: check the network between them and the schedd's load.",
    ),
    Ender.ADMIN: (
        "an administrator or the job's owner ({means})",
        "Find the person or script that runs {means}.",
    ),
    Ender.SHUTDOWN: (
        "a shutdown on {host} ({means})",
        "Restart startds with -peaceful; on pilots, ask for slots that live longer than the job runs.",
    ),
    Ender.JOB_POLICY: (
        "the job's policy on the submit side ({means})",
        "Change {means}, so that the job can finish.",
    ),
    Ender.SUBMIT_SIDE: (
        "the submit side ({means}), not by the policy of {host}",
        "Look on the submit host: ShadowLog at these times, periodic_vacate, and scripts that vacate or hold jobs.",
    ),
    None: (
        "someone that these logs do not name",
        "The StartLog of {host} tells who: `condortop why {job}` reads it.",
    ),
}


def who_ended(ender: Ender | None, means: str, host: str | None) -> str:
    """The words that follow "evicted by" in a sentence."""
    return _WORDS[ender][0].format(host=host or "the machine", means=means)


def remedy_for(ender: Ender | None, means: str, host: str | None, job: str) -> str:
    return _WORDS[ender][1].format(host=host or "the execute node", name=host or "HOST", means=means, job=job)
