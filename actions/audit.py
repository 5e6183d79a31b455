"""Reads a machine's audit log."""

from contextlib import suppress

from ..model.plan import AuditEntry
from ..sources.remote.protocol import Unreadable, validate
from ..sources.remote.steps import READ_AUDIT, AuditLine, AuditLineOfAnyVersion
from .watcher import Watcher

VERSION = 1


async def read_audit(watcher: Watcher, host: str) -> tuple[str, list[AuditEntry]]:
    """Returns the log's path and its newest entries, oldest first."""
    log = await watcher.ask(host, READ_AUDIT, {})
    entries: list[AuditEntry] = []
    for data in log["entries"]:
        with suppress(Unreadable):  # one damaged line hides no other
            entries.append(parse_entry(data))
    return log["path"], entries


def parse_entry(data: object) -> AuditEntry:
    head: AuditLineOfAnyVersion = validate(data, AuditLineOfAnyVersion, "audit log")
    if head["version"] != VERSION:
        return AuditEntry(head["time"], "?", "", f"An entry of format {head['version']}", "", "unknown", "")
    line: AuditLine = validate(data, AuditLine, "audit log")
    user = line["user"]
    if sudo_user := line.get("sudo_user"):
        user = f"{sudo_user} as {user}"
    if address := line.get("from"):
        user += f" from {address}"
    step, text = line.get("step", ""), line.get("text", "")
    return AuditEntry(line["time"], user, line["plan"], line["action"], step, line["outcome"], text)
