import shlex
import shutil

import pytest

from support.pool import CONDORTOP, ROOT
from support.terminal import Terminal


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_piped_logs_leave_the_keyboard_to_the_screen_and_nobody_is_asked_to_paste():
    log = ROOT / "tests/diagnosis/logs/real/policy/exec1/StartLog"
    with Terminal(["sh", "-c", f"cat {shlex.quote(str(log))} | {shlex.quote(CONDORTOP)} --logs -"]) as terminal:
        terminal.shows("FILES", "slot1", "Changing")
        terminal.press("q")
        assert "Paste the log" not in terminal.shows("[exit 0]")


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_the_screen_shows_when_standard_error_goes_to_a_file(tmp_path):
    errors = tmp_path / "errors"
    with Terminal(["sh", "-c", f"{shlex.quote(CONDORTOP)} --demo 2>{shlex.quote(str(errors))}"]) as terminal:
        terminal.shows("REPLAY", "3 Findings")
        terminal.press("q")
        terminal.shows("[exit 0]")
    assert errors.read_text() == ""
