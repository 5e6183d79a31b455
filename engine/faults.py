"""A fault of our own must not end the watch, and must not pass for health."""

from ..model.finding import BlindSpot
from ..sources.faults import fault_problem


def describe_fault(host: str | None, what: str, error: BaseException) -> BlindSpot:
    problem = fault_problem(error)
    return BlindSpot(host, what, problem.why, problem.cure, blocking=True)
