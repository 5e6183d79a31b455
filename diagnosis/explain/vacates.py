"""Why a job left its slot: the codes from 1000 up in condor_utils/condor_holdcodes.h."""

from typing import NamedTuple

from ...model.endings import Ender, Outcome
from ...model.logbook import Level, Meaning

FIRST_VACATE_CODE = 1000


class Vacate(NamedTuple):
    name: str
    meaning: str
    ender: Ender | None = None
    means: str = ""  # what the ender used
    words: str = ""  # a phrase of the reason that goes with the code, for logs that give only the reason
    outcome: Outcome = Outcome.EVICTED  # how the run really ended: HTCondor logs other ends as evictions too
    refused: bool = False  # the startd turned the job away
    asked_for: bool = False


# fmt: off
VACATES = {
    1000: Vacate("JobPolicyVacate", "the job's own periodic_vacate expression became true",
        Ender.JOB_POLICY, "periodic_vacate", "PeriodicVacate"),
    1001: Vacate("SystemPolicyVacate", "the submit machine's SYSTEM_PERIODIC_VACATE expression became true",
        Ender.JOB_POLICY, "SYSTEM_PERIODIC_VACATE", "SYSTEM_PERIODIC_VACATE"),
    1002: Vacate("ShadowException", "its shadow stopped on an error", outcome=Outcome.EXCEPTION),
    1003: Vacate("JobNotStarted", "it could not be started on the slot", outcome=Outcome.FAILED, refused=True),
    1004: Vacate("UserVacateJob", "someone evicted it with condor_vacate_job",
        Ender.ADMIN, "condor_vacate_job", "requested the job to vacate", asked_for=True),
    1005: Vacate("JobShouldRequeue", "it was sent back to the queue, with no closer reason"),
    1006: Vacate("FailedToActivateClaim", "the startd would not start it on the claim",
        outcome=Outcome.FAILED, refused=True),
    1007: Vacate("StarterError", "its starter met an error", outcome=Outcome.FAILED),
    1008: Vacate("ReconnectFailed", "contact with the execute machine was lost and not regained", outcome=Outcome.LOST),
    1009: Vacate("ClaimDeactivated", "the submit side ended its run on the claim",
        Ender.SUBMIT_SIDE, "DEACTIVATE_CLAIM", "Claim deactivated"),
    1010: Vacate("StartdVacateCommand", "an admin evicted it with condor_vacate",
        Ender.ADMIN, "condor_vacate", "vacated by the administrator"),
    1011: Vacate("StartdPreemptExpression", "the execute machine's PREEMPT expression became true",
        Ender.POLICY, "PREEMPT", "PREEMPT expression"),
    1012: Vacate("StartdException", "the startd stopped on an error",
        Ender.SHUTDOWN, "the startd died", "Startd EXCEPT"),
    1013: Vacate("StartdShutdown", "the startd was shut down",
        Ender.SHUTDOWN, "the startd shut down", "Startd was shutdown"),
    1014: Vacate("StartdDraining", "the machine was being drained", Ender.DRAIN, "draining", "Startd was draining"),
    1015: Vacate("StartdCoalesce", "its slot was merged with others, as by condor_now",
        Ender.ADMIN, "condor_now", "Claim was coalesced"),
    1016: Vacate("StartdHibernate", "the machine went into hibernation",
        Ender.SHUTDOWN, "the machine hibernated", "Startd hibernated"),
    1017: Vacate("StartdReleaseCommand", "the submit side released the claim",
        Ender.SUBMIT_SIDE, "RELEASE_CLAIM", "Schedd released the claim"),
    1018: Vacate("StartdPreemptingClaimRank", "the machine's RANK preferred another job",
        Ender.RANK, "RANK", "higher Ranked job"),
    1019: Vacate("StartdPreemptingClaimUserPrio", "a user with a better priority took the slot",
        Ender.PRIORITY, "PREEMPTION_REQUIREMENTS", "for a Priority user"),
    1020: Vacate("VMError", "its virtual machine failed", outcome=Outcome.FAILED),
    1021: Vacate("ContainerError", "its container failed", outcome=Outcome.FAILED),
    1022: Vacate("ScheddVacate", "the schedd evicted it",
        Ender.SUBMIT_SIDE, "the schedd vacated it", "vacated by schedd"),
    1023: Vacate("JobRemoved", "it was removed", outcome=Outcome.REMOVED, asked_for=True),
    1024: Vacate("ScratchDirError", "its sandbox could not be set up", outcome=Outcome.FAILED),
    1025: Vacate("SuccessfulCheckpoint", "it left the slot after a successful checkpoint",
        outcome=Outcome.REQUEUED, asked_for=True),
    1026: Vacate("ActivationRefusedBadRequest", "the startd found attributes of the job missing or invalid",
        outcome=Outcome.FAILED, refused=True),
    1027: Vacate("ActivationRefusedNoMatch", "the slot no longer matched the job",
        outcome=Outcome.FAILED, refused=True),
    1028: Vacate("ActivationRefusedStillCleaning", "the slot was still cleaning up after the job before",
        outcome=Outcome.FAILED, refused=True),
    1029: Vacate("ActivationRefusedWorklifeExpired", "the claim had outlived CLAIM_WORKLIFE",
        outcome=Outcome.FAILED, refused=True),
    1030: Vacate("ActivationRefusedPreempted", "the claim had been preempted", outcome=Outcome.FAILED, refused=True),
    1031: Vacate("ActivationRefusedBroken", "the slot is broken", outcome=Outcome.FAILED, refused=True),
    1032: Vacate("ActivationRefusedNotIdle", "the slot was not idle", outcome=Outcome.FAILED, refused=True),
    1033: Vacate("ActivationRefusedUnclaimed", "the slot was no longer claimed", outcome=Outcome.FAILED, refused=True),
    1034: Vacate("ActivationRefusedClaimNotFound", "the startd did not know the claim",
        outcome=Outcome.FAILED, refused=True),
    1035: Vacate("ActivationRefusedOldClaim", "the claim had been used up", outcome=Outcome.FAILED, refused=True),
    1036: Vacate("ActivationRefusedUnhealthy", "the slot is unhealthy", outcome=Outcome.FAILED, refused=True),
    1037: Vacate("StartdRehoming", "the startd was being moved to another schedd"),
}
# fmt: on


def vacate_meaning(code: int) -> Meaning:
    if (vacate := VACATES.get(code)) is None:
        return Meaning(f"Eviction code {code}", "not a code that this version of condortop knows", Level.NOTABLE)
    level = Level.NORMAL if vacate.asked_for else Level.NOTABLE
    return Meaning(f"Eviction code {code} ({vacate.name})", vacate.meaning, level)
