"""Sends a table as its changes."""

from typing import Any, Dict, List, Mapping

Row = Mapping[str, Any]


class Changes:
    def __init__(self) -> None:
        self._sent: Mapping[str, Row] = {}

    def since_last(self, rows: Mapping[str, Row]) -> Dict[str, Any]:
        """Returns the changed fields under `set`, without a new row's None values, and the lost keys under `gone`."""
        changed: Dict[str, Row] = {}
        for key, row in rows.items():
            old = self._sent.get(key)
            if old is None:
                changed[key] = {name: value for name, value in row.items() if value is not None}
            elif old is not row and old != row:
                changed[key] = {name: value for name, value in row.items() if old.get(name) != value}
        gone: List[str] = [key for key in self._sent if key not in rows]
        self._sent = rows
        return {"set": changed, "gone": gone}
