"""The audit log on screen."""

from collections.abc import Iterator, Sequence

from ....actions.audit import read_audit
from ....model.machine import Machine
from ....model.plan import AuditEntry
from ....model.text import clock_time
from ....themes.tones import Tone
from ....widgets.base.page import Page, Paragraph
from ....widgets.base.sheet import Sheet
from ...feature import ScreenController

_TONES = {"done": Tone.GOOD, "began": Tone.WARNING, "no effect": Tone.WARNING, "stopped": Tone.WARNING}


async def audit_sheet(controller: ScreenController, machine: Machine) -> Sheet:
    path, entries = await read_audit(controller.engine, machine.key)
    paragraphs = list(audit_paragraphs(entries)) or [Paragraph("No action has been taken here by this user.")]
    return Sheet(f"Audit log, newest first: {machine.name}:{path}", {"log": Page(paragraphs)})


def audit_paragraphs(entries: Sequence[AuditEntry]) -> Iterator[Paragraph]:
    """One block for each action. A step shows as `began` only while nothing more is known of it."""
    actions: dict[str, dict[str, AuditEntry]] = {}
    for entry in entries:
        actions.setdefault(entry.plan, {})[entry.step] = entry
    for steps in reversed(actions.values()):
        first = next(iter(steps.values()))
        when = clock_time(first.time, pattern="%Y-%m-%d %H:%M:%S")
        yield Paragraph([(f"{when}  ", Tone.MUTED), (f"{first.user}  ", Tone.ACCENT), (first.action, Tone.STRONG)], 4)
        for step, entry in steps.items():
            outcome = (f"  {entry.outcome:<10}", _TONES.get(entry.outcome, Tone.CRITICAL))
            yield Paragraph([outcome, (f"{step or 'Outcome'}. ", Tone.PLAIN), (entry.text, Tone.MUTED)], 12)
        yield Paragraph()
