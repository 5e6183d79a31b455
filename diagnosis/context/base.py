"""What every rule is given, whatever it looks at."""

from ...model.finding import BlindSpot, Finding
from ..kind import Kind, Thresholds


class Context:
    def __init__(self, host: str | None, thresholds: Thresholds) -> None:
        self.host = host
        self.thresholds = thresholds
        self.findings: list[Finding] = []  # of the rules that have run so far, which include all possible causes
        self.blind_spots: list[BlindSpot] = []  # a rule adds what it could not check

    def found(self, *kinds: Kind) -> list[Finding]:
        names = {kind.name for kind in kinds}
        return [finding for finding in self.findings if finding.kind in names]
