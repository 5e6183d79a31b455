"""Which machines and daemons may be at fault when a job is idle."""

from ...model.waiting import Analysis, Cause
from ..queue.idle import why_idle
from ..queue.slots import absent_machine
from .incidents import Suspicion

_SUBMIT_SIDE = ("SCHEDD", "NEGOTIATOR", "COLLECTOR", "SHARED_PORT")


def cause_of_idling(waiting: Analysis | None) -> Cause | None:
    if waiting is None or not waiting["jobs"]:
        return None
    return why_idle(waiting["jobs"][0], waiting).cause


def of_idle_job(waiting: Analysis | None) -> Suspicion:
    cause = cause_of_idling(waiting)
    if waiting is None or cause is None:
        return Suspicion(daemons=_SUBMIT_SIDE)
    job = waiting["jobs"][0]
    fit = job["fit"]
    if cause is Cause.NO_NEGOTIATION:
        return Suspicion(daemons=("NEGOTIATOR", "COLLECTOR"))
    if cause in (Cause.NO_SLOTS, Cause.UNMATCHABLE):
        return Suspicion(lacks_machines=True)
    if cause is Cause.NOT_FOUND:
        return Suspicion(tuple(fit["free"]["names"]) if fit else (), _SUBMIT_SIDE)
    if fit and cause is Cause.REFUSED:
        return Suspicion(tuple(fit["refusing"]["names"]), is_policy=True)
    if fit and cause is Cause.ABSENT and (host := absent_machine(job, fit)):
        return Suspicion((host,))
    return Suspicion()


def of_unstarted_job(hosts: list[str]) -> Suspicion:
    return Suspicion(tuple(filter(None, hosts)), ("SCHEDD", "SHADOW"))
