"""A framed place on the screen, which shows one of its views at a time."""

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from ...model.text import printable


class Caption(Message):
    """A view posts this to change the words in its pane's frame."""

    def __init__(self, view: Widget, title: str, note: str = "") -> None:
        super().__init__()
        self.view = view
        self.title = title
        self.note = note


def first_focusable(view: Widget) -> Widget | None:
    if view.can_focus:
        return view
    return next((part for part in view.walk_children(Widget) if part.can_focus and part.display), None)


class Pane(Widget):
    def __init__(self, name: str, number: int, title: str, *views: Widget, above: Widget | None = None) -> None:
        super().__init__(*([above] if above else []), *views, id=f"{name}-pane", name=name)
        self.view = views[0]
        self._views = views
        self._number = number
        self._captions: dict[Widget, tuple[str, str]] = dict.fromkeys(views, (title, ""))
        self._written = ("", "")
        self.show(self.view)

    def show(self, view: Widget) -> None:
        had_focus = self.is_mounted and self.has_focus_within
        self.view = view
        view.display = True
        if had_focus:
            self.enter()
        for other in self._views:
            other.display = other is view
        self._write()

    def enter(self) -> None:
        """Gives the keyboard to the view, or to the first part of it that takes keys."""
        self.display = True  # another pane may be zoomed
        self.screen.set_focus(first_focusable(self.view), False)

    def caption(self, view: Widget, title: str, note: str = "") -> None:
        owner = next((each for each in self._views if each is view or each in view.ancestors), self.view)
        self._captions[owner] = (title, note)
        self._write()

    def _write(self) -> None:
        if (caption := self._captions[self.view]) != self._written:  # a new title repaints the whole pane
            title, note = self._written = caption
            self.border_title = Content.assemble(
                (f"{self._number} {printable(title)}", "bold"), (f"  {printable(note)}" if note else "", "not bold")
            )

    def on_caption(self, event: Caption) -> None:
        event.stop()
        self.caption(event.view, event.title, event.note)

    def on_click(self, event: events.Click) -> None:
        if not self.has_focus_within:
            self.enter()
