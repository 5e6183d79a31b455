"""A framed place on the screen, which shows one of its views at a time."""

from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.widget import AwaitMount, Widget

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

    def __init__(self, name: str, number: int, title: str, view: Widget, above: Widget | None = None) -> None:
        super().__init__(id=f"{name}-pane", name=name)
        self.view = view
        self._above = above
        self._number = number
        self._title = title
        self._captions: dict[Widget, tuple[str, str]] = {}  # of every view that has been shown
        self._written = ("", "")
        self._can_mount = False
        self.show(view)

    async def on_compose(self) -> None:
        self._can_mount = True
        widgets = [*self._captions]
        if self._above:
            widgets.insert(0, self._above)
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

    def _write(self) -> None:
        if (caption := self._captions[self.view]) == self._written:
            return
        title, note = self._written = caption
        # Assigning `border_title` would repaint the whole pane, and the count of processes changes with each sample.
        self._border_title = Content.assemble(
            (f"{self._number} {printable(title)}", "bold"), (f"  {printable(note)}" if note else "", "not bold")
        )
        left, top = self.content_offset
        self.refresh(Region(-left, -top, self.outer_size.width, 1))

    def on_caption(self, event: Caption) -> None:
        event.stop()
        self.caption(event.view, event.title, event.note)

    def on_click(self, event: events.Click) -> None:
        if not self.has_focus_within:
            self.enter()
