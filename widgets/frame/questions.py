"""Dialogs for what an SSH connection asks, and for the name of a host."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.suggester import SuggestFromList
from textual.widgets import Input, Static

from ...model.prompts import HostKeyQuestion, SecretQuestion
from ...model.text import printable
from ..base.dialog import Dialog


class InputDialog(Dialog[str | None]):
    """A dialog with some text and one line to type. Its result is None if Esc is pressed."""

    DEFAULT_CSS = """
    InputDialog .dialog { padding: 0 1; }
    InputDialog Static { max-height: 14; }
    InputDialog Input { margin: 1 0; background: $background; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", show=False),
        Binding("ctrl+x", "decline_all", show=False, priority=True),
    ]

    def __init__(self, title: str, text: str, keys: str, hidden: bool = False, suggestions: Sequence[str] = ()) -> None:
        super().__init__()
        self.declined_all = False
        self._withdrawn = False
        suggester = SuggestFromList(suggestions) if suggestions else None
        self._input = Input(password=hidden, suggester=suggester, compact=True, max_length=1024)
        self._input.cursor_blink = False
        self._box = Vertical(Static(Text(printable(text, keep_newlines=True))), self._input, classes="dialog")
        self._box.border_title = Content(printable(title))
        self._box.border_subtitle = keys

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        self._input.focus()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)

    def action_decline_all(self) -> None:
        self.declined_all = True
        self.dismiss(None)

    def withdraw(self) -> None:
        """Closes the dialog because nobody waits for its answer. Under another dialog, it closes after that one."""
        self._withdrawn = True
        self.on_screen_resume()

    def on_screen_resume(self) -> None:
        if self._withdrawn and self.is_attached:
            self.dismiss(None)


def host_key_dialog(question: HostKeyQuestion) -> InputDialog:
    """Asks for a typed word rather than a key, since it appears while the user is pressing keys for other things."""
    saving = f" and save it in {question.saved_in}" if question.saved_in else ""
    text = (
        f"No known-hosts file lists {question.host}. It shows this key:\n\n"
        f"{question.algorithm}\n{question.fingerprint}\n\nType yes to accept it{saving}."
    )
    return InputDialog("Unknown host key", text, "esc refuses · ctrl+x refuses all that wait")


def secret_dialog(question: SecretQuestion) -> InputDialog:
    text = "\n".join([*question.instructions.splitlines()[-8:], question.prompt])
    keys = "enter sends · esc declines · ctrl+x declines all that wait"
    return InputDialog(f"SSH to {question.host}", text, keys, hidden=not question.echo)


def host_name_dialog(known: Sequence[str]) -> InputDialog:
    keys = "enter opens · esc cancels"
    if known:
        keys = f"→ completes · {keys}"
    return InputDialog(
        "Open a host", "[USER@]HOST[:PORT], or an alias of ssh's. Blanks separate several.", keys, False, known
    )
