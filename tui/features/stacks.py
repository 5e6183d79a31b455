"""`B`: where is this process stuck?"""

from collections.abc import Iterable

from ...model.process import Process
from ...model.state import Mode
from ...model.wait_words import StackLine, StackPart, stack_lines
from ...themes.tones import Tone
from ...widgets.base.page import Page, Paragraph
from ...widgets.base.spans import Span, joined, toned
from ...widgets.machine.processes import process_name
from ..feature import Command, Feature

_FRAME_INDENT = 6
_TONES = {StackPart.FACT: Tone.STRONG, StackPart.HEADING: Tone.ACCENT, StackPart.LACK: Tone.WARNING}


class Stacks(Feature):
    def commands(self) -> Iterable[Command]:
        title = "Where is it stuck? Sample this process's stack"
        yield Command("process.stack", "B", title, self._open, when=self._has_process)

    def _has_process(self) -> bool:
        return self.controller.state.mode is not Mode.FILES and self.controller.selection.process is not None

    def _open(self) -> None:
        from ...sources.remote.details import ProcessArgs
        from ...sources.remote.waits import STACKS
        from ..drill import LiveSheet
        from ..drill_calls import ProbeQuestion

        selection = self.controller.selection
        machine, process = self.controller.state.machine(selection.host), selection.process
        if machine is None or process is None:
            return
        page = Page([Paragraph(toned("Sampling…", Tone.MUTED))])
        sheet = LiveSheet(self.controller, _title(process, machine.name))

        async def load() -> str:
            try:
                report = await sheet.ask(
                    ProbeQuestion(machine.key, STACKS, ProcessArgs(pid=process.pid, birth=process.birth))
                )
            finally:
                page.show([])
            page.show([_paragraph(line) for line in stack_lines(report)])
            return ""

        sheet.add("Stack", page, load)
        self.controller.app.push_screen(sheet)


def _title(process: Process, host: str) -> list[Span]:
    name = toned(f"{process_name(process)} {process.pid}", Tone.STRONG)
    return joined([toned("Where is it stuck?", Tone.ACCENT), name, toned(host, Tone.MUTED)])


def _paragraph(line: StackLine) -> Paragraph:
    if line.part is StackPart.FRAME:
        return Paragraph(toned(line.text, Tone.PLAIN), _FRAME_INDENT)
    return Paragraph(toned(line.text, _TONES[line.part]))


FEATURE = Stacks
