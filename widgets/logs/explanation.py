"""The dialog that says what a log line means."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from ...model.logbook import Explanation, Level, LogLine
from ...model.text import printable
from ...themes.tones import Tone
from ..base.dialog import Popup
from ..base.page import Page, Paragraph
from .rows import TONES

_VERDICTS = {
    Level.NORMAL: ("Normal.", Tone.GOOD),
    Level.NOTABLE: ("Worth a look if it repeats.", Tone.WARNING),
    Level.FAULT: ("Not normal.", Tone.CRITICAL),
}
_GUESSES = {
    Level.NORMAL: "Nothing in its wording suggests a fault.",
    Level.NOTABLE: "Its wording suggests a warning.",
    Level.FAULT: "Its wording suggests a fault.",
}


def paragraphs_of(line: LogLine, explanation: Explanation) -> list[Paragraph]:
    paragraphs = [Paragraph([(line.raw[:2000], Tone.MUTED)], 2), Paragraph()]
    if not explanation.meanings:
        guess = (_GUESSES[explanation.level], TONES[explanation.level])
        return [*paragraphs, Paragraph([("condortop does not know this message. ", Tone.PLAIN), guess])]
    paragraphs.append(Paragraph([_VERDICTS[explanation.level]]))
    for topic, text, _ in explanation.meanings:
        paragraphs.append(Paragraph([(f"{topic}: ", Tone.STRONG), (f"{text}.", Tone.PLAIN)], 2))
    return paragraphs


class ExplanationDialog(Popup[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,x,q", "dismiss", show=False)]

    def __init__(self, line: LogLine, explanation: Explanation) -> None:
        super().__init__()
        self.page = Page(paragraphs_of(line, explanation))
        self.page.add_class("dialog")
        self.page.border_title = Content(printable(f"A line of {line.log.name}"))
        self.page.border_subtitle = "y copies · esc closes"

    def compose(self) -> ComposeResult:
        yield self.page

    def on_mount(self) -> None:
        self.page.focus()

    def on_resize(self, event: events.Resize) -> None:
        self.page.styles.height = len(self.page.wrapped(min(76, event.size.width) - 4)) + 2
