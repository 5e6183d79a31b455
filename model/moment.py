"""A place on a timeline."""

from typing import NamedTuple

from .finding import Severity


class Moment(NamedTuple):
    """The moment at which a finding appeared."""

    time: float
    id: str
    kind: str
    severity: Severity
    subject: str
