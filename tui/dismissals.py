"""Findings that the user has put out of sight, for as long as the screen is open."""

from collections.abc import Sequence

from ..model.finding import Finding


class Dismissals:
    def __init__(self) -> None:
        self._ranks: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._ranks)

    def add(self, finding: Finding, among: Sequence[Finding]) -> None:
        """Dismisses the finding together with its present symptoms."""
        self._ranks[finding.id] = finding.severity.rank
        gone = {finding.id}
        for each in among:
            if each.caused_by in gone:
                gone.add(each.id)
                self._ranks[each.id] = each.severity.rank

    def clear(self) -> None:
        self._ranks.clear()

    def forget_cleared(self, findings: Sequence[Finding]) -> None:
        """Forgets the findings that have cleared, so that one that comes back is shown again."""
        self._ranks = {each.id: self._ranks[each.id] for each in findings if each.id in self._ranks}

    def visible(self, findings: Sequence[Finding]) -> list[Finding]:
        """The findings that are not dismissed, or have grown graver since."""
        return [each for each in findings if each.severity.rank > self._ranks.get(each.id, -1)]
