"""Screens that lie over another until they are closed."""

from typing import TypeVar

from textual import events
from textual.await_complete import AwaitComplete
from textual.screen import ModalScreen, Screen

T = TypeVar("T")


class Overlay(Screen[T]):
    def dismiss(self, result: T | None = None) -> AwaitComplete:
        """Closes the screen only once: a second click in the same read would close whatever lies below."""
        if not self.is_active:
            return AwaitComplete.nothing()
        return super().dismiss(result)


class Dialog(Overlay[T], ModalScreen[T]):
    """A box in the middle of the screen."""


class Popup(Dialog[T]):
    """A dialog that a click outside it closes."""

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss(None)
