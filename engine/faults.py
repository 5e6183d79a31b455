"""Reports a fault in condortop itself as a blind spot, so that it neither ends the watch nor passes for health."""

from ..model.finding import BlindSpot
from ..sources.faults import fault_problem


def describe_fault(host: str | None, what: str, error: BaseException) -> BlindSpot:
    problem = fault_problem(error)
    return BlindSpot(host, what, problem.why, problem.cure, blocking=True)
