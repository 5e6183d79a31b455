"""One key silences an unexplained error for good."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from condortop.cli.arguments import parse
from condortop.engine.config.settings import Config
from condortop.engine.opening import build_engine
from condortop.tui.app import CondortopApp
from support.log_files import write
from support.log_rules import check_logs, log
from support.screen import Session
from support.waiting import eventually


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return write(tmp_path / "SchedLog", log([(0, 'Cannot turn widget 7: "it is \\ sideways"')]))


@asynccontextmanager
async def screen_on(path):
    app = CondortopApp(build_engine(parse(["--logs", str(path)]), Config()), [])
    async with app.run_test(size=(120, 40), notifications=True) as pilot:
        await eventually(lambda: app.engine.state.settled)
        yield Session(pilot)


async def test_it_is_gone_at_once_and_from_later_runs(logs):
    async with screen_on(logs) as screen:
        await screen.shows("unexplained-error", "1 warning")
        await screen.press("3", "Z")
        await screen.shows("Nothing wrong was found", "Looked at: SchedLog, from 2025-03-04")
    write(logs, log([(0, 'Cannot turn widget 812: "it is \\ sideways"'), (99, "Cannot oil the lever")]))
    (left,) = (await asyncio.to_thread(check_logs, logs))[1]
    assert "lever" in left["summary"]


async def test_a_file_that_cannot_be_written_is_said(logs, tmp_path):
    write(tmp_path / "config", "a file in the folder's place")
    async with screen_on(logs) as screen:
        await screen.shows("unexplained-error")
        await screen.press("3", "Z")
        await screen.shows("Cannot write", "1 warning")
