"""A framed place on the screen, which shows one of its views at a time."""

from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.widget import AwaitMount, Widget

from ...model.text import printable
from .spans import fit, text_of, width_of


class Caption(Message):
    """A view posts this to change the words in its pane's frame."""

    def __init__(self, view: Widget, title: str, note: str = "") -> None:
        super().__init__()
        self.view = view
        self.title = title
        self.note = note


class NeedsChanged(Message):
    """A view posts this when it needs more or fewer lines for another reason than a new state."""


def first_focusable(view: Widget) -> Widget | None:
    if view.can_focus:
        return view
    return next((part for part in view.walk_children(Widget) if part.can_focus and part.display), None)


class Covered(Widget):
    """Holds others that hide it wholly, so that Textual need not draw it."""

    BLANK = True


class Stack(Covered):
    """A view of several parts, one above the other."""

    def __init__(self, *parts: Widget) -> None:
        super().__init__()
        self.parts = parts


class Pane(Widget):
    """A view is mounted when it is first shown: each widget costs time at the start, and with every change of focus."""

    def __init__(self, name: str, number: int, title: str, view: Widget, in_border: Widget | None = None) -> None:
        super().__init__(id=f"{name}-pane", name=name)
        self.view = view
        self._in_border = in_border
        self._number = number
        self._title = title
        self._captions: dict[Widget, tuple[str, str]] = {}  # of every view that has been shown
        self._written = ("", "")
        self._stand_in = ""
        self._room: int | None = None
        self._can_mount = False
        self.show(view)

    async def on_compose(self) -> None:
        self._can_mount = True
        widgets = [*self._captions]
        if self._in_border:
            widgets.insert(0, self._in_border)
        for mounted in [each for widget in widgets for each in self._mount_whole(widget)]:
            await mounted

    def _mount_whole(self, view: Widget) -> list[AwaitMount]:
        """Mounts a view together with its parts, so that there is no moment in which none can take the keyboard."""
        if isinstance(view, Stack):
            return [self.mount(view), view.mount(*view.parts)]
        return [self.mount(view)]

    def show(self, view: Widget) -> None:
        had_focus = self.is_mounted and self.has_focus_within
        self.view = view
        if view not in self._captions:
            self._captions[view] = (self._title, "")
            if self._can_mount:
                self._mount_whole(view)
        view.display = True
        if had_focus:
            self.enter()
        for other in self._captions:
            other.display = other is view
        self._write()

    def enter(self) -> None:
        """Gives the keyboard to the view, or to the first part of it that takes keys."""
        self.display = True  # another pane may be zoomed
        self.screen.set_focus(first_focusable(self.view), False)

    def caption(self, view: Widget, title: str, note: str = "") -> None:
        owner = next((each for each in self._captions if each is view or each in view.ancestors), self.view)
        self._captions[owner] = (title, note)
        self._write()

    def fold(self, is_folded: bool, stand_in: str) -> None:
        """Shows only the title, or all again. A folded pane has `stand_in`, if there is one, in place of its note."""
        self.set_class(is_folded, "folded")
        self._stand_in = stand_in if is_folded else ""
        self._write()

    @property
    def title_width(self) -> int:
        """The width of the pane's number and title, without the note."""
        return width_of(f"{self._number} {self._captions[self.view][0]}")

    @property
    def written_width(self) -> int:
        """The width of all that stands in the border now."""
        note = self._written[1]
        return self.title_width + (width_of(note) + 2 if note else 0)

    def keep_title_within(self, cells: int) -> None:
        self._room = cells
        self._write()

    def _fitted_note(self) -> str:
        """The note, without the last of its parts if they do not fit."""
        note = self._stand_in or self._captions[self.view][1]
        if self._room is None or self._stand_in:
            return note
        room = self._room - self.title_width - 2
        while width_of(note) > room and ", " in note:
            note = note.rpartition(", ")[0]
        return text_of(fit(note, room)).rstrip()

    def _write(self) -> None:
        title, note = self._captions[self.view][0], self._fitted_note()
        if (title, note) == self._written:
            return
        self._written = (title, note)
        # Assigning `border_title` would repaint the whole pane, and the count of processes changes with each sample.
        self._border_title = Content.assemble(
            (f"{self._number} {printable(title)}", "bold"), (f"  {printable(note)}" if note else "", "not bold")
        )
        left, top = self.content_offset
        self.refresh(Region(-left, -top, self.outer_size.width, 1))

    def on_caption(self, event: Caption) -> None:
        event.stop()
        self.caption(event.view, event.title, event.note)
        if self._in_border:
            self.post_message(NeedsChanged())

    def on_click(self, event: events.Click) -> None:
        if not self.has_focus_within:
            self.enter()
