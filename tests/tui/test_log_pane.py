"""The log pane on the real screen, by its keys."""

import time
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from condortop.cli.arguments import parse
from condortop.engine.config.settings import Config
from condortop.engine.opening import build_engine
from condortop.model.finding import Evidence, Finding, Severity
from condortop.model.slot import Origin, Slot, SlotKind
from condortop.tui.app import CondortopApp
from condortop.tui.features.logs.feature import LogsFeature
from condortop.widgets.base.selection import Selection
from support.screen import Session, StillEngine
from support.tailing import site_fixture  # noqa: F401
from support.waiting import eventually

NOW = int(time.time())
CASES = Path(__file__).parents[1] / "cases"


@asynccontextmanager
async def screen_on(engine, size=(120, 30)):
    async with CondortopApp(engine, [LogsFeature]).run_test(size=size, notifications=True) as pilot:
        await eventually(lambda: pilot.app.controller.features[0].pane.size.area)
        session = Session(pilot)
        session.pane = session.controller.features[0].pane
        yield session


def live(site):
    for node in site.nodes.values():
        node.connect().settle()
    engine = StillEngine(site.state)
    engine.logs = site.logs
    return screen_on(engine)


async def on_line(screen, text):
    await eventually(lambda: screen.pane.text_to_copy().endswith(text), lambda: f"{text} on:\n{screen.text}", 20)
    await screen.shows(text)


async def test_it_follows_the_selection_until_a_log_is_pinned(site):
    node = site.node()
    node.write("MasterLog", "of the master")
    node.write("StarterLog.slot1", "of the starter")
    slot = Slot("slot1", "exec1", SlotKind.STATIC, "Claimed", "Busy", Origin.STARTD)
    async with live(site) as screen:
        await screen.shows("of the master", "of the starter", "following")
        screen.controller.select(Selection("exec1", slot))
        assert "of the master" not in await screen.shows("Log: slot1", "of the starter")
        await screen.press("l", *"master", "enter")
        await screen.shows("Log: MasterLog", "pinned")
        screen.controller.select(Selection("exec1", daemon="STARTD"))
        node.write("MasterLog", "a new line")
        node.settle()
        await screen.shows("Log: MasterLog", "a new line")
        await screen.press("m")
        await screen.shows("Log: all logs", "of the starter")
        await screen.press("m")
        await screen.shows("There is no log of STARTD")


async def test_scrolling_searching_filtering_and_copying(site):
    node = site.node()
    lines = [f"line {number}" for number in range(3000)]
    lines[100], lines[2000] = "Starter pid 7 exited with status 44", "a needle"
    node.write("StartLog", *lines, at=NOW - 86400)
    async with live(site) as screen:
        await on_line(screen, "line 2999")
        await screen.press("4", "z", "up", "up")
        await on_line(screen, "line 2997")
        await screen.shows("PAUSED")
        await screen.press("f", *"needle", "enter")
        await on_line(screen, "a needle")
        await screen.shows("line 1995", "line 2005", "find needle")
        await screen.press("n")
        await screen.shows("No later line has")
        await screen.press("E")
        await on_line(screen, "status 44")
        await screen.press("y", "x")
        assert screen.app.clipboard.endswith(":" + time.strftime("%S", time.gmtime(NOW)) + " " + lines[100])
        await screen.shows("Not normal.", "could not write its log")
        await screen.press("escape", "escape", "g")
        await on_line(screen, "line 0")
        await screen.press("G", "slash", *"777", "enter")
        await eventually(
            lambda: [line.text for line in screen.pane.window.lines] == [each for each in lines if "777" in each]
        )
        await screen.press("escape")
        await on_line(screen, "line 2999")


async def test_wrapping_and_outside_text(site):
    site.node().write("StartLog", "[red]plain[/] \x1b[2J " + "word " * 60 + "the end")
    async with live(site) as screen:
        await screen.press("4", "z")
        assert "the end" not in await screen.shows("[red]plain[/] \\x1b[2J")
        await screen.press("w")
        await screen.shows("the end")


async def test_evidence_is_shown_though_the_selection_has_other_logs(site):
    node = site.node()
    node.write("MasterLog", *(f"line {number}" for number in range(2000)))
    node.write("StartLog", "of the startd")
    async with live(site) as screen:
        record = next(each for each in node.records if each.text == "line 500")
        evidence = Evidence("MasterLog", record.text, record.line, record.offset, time=record.time)
        screen.controller.select(
            Selection(
                "exec1",
                finding=Finding("k", Severity.WARNING, "exec1", "x", "", "", 0, 0, (evidence,)),
                daemon="STARTD",
            )
        )
        await on_line(screen, "line 500")
        await screen.shows("Log: MasterLog")


async def test_the_past_has_no_later_line(site):
    site.node().write("StartLog", "then", "since", at=NOW - 100, step=60)
    async with live(site) as screen:
        await screen.shows("since")
        screen.controller.show_past(replace(screen.engine.state, now=NOW - 70))
        assert "since" not in await screen.shows("as it was", "then")
        screen.controller.show_past(None)
        await screen.shows("since", "following")


async def test_it_says_why_a_log_cannot_be_seen(site):
    site.node().installation.settings["STARTD_LOG"] = "SYSLOG"
    async with live(site) as screen:
        await screen.press("4", "z")
        await screen.shows("it goes to syslog")


async def test_files_are_merged_and_their_findings_lead_to_their_lines():
    engine = build_engine(parse(["--logs", str(CASES / "eviction-loop-6.6")]), Config())
    async with screen_on(engine, (200, 50)) as screen:
        await eventually(lambda: screen.controller.state.settled and screen.controller.state.findings)
        await screen.press("m")
        await eventually(lambda: len({line.log.key for line in screen.pane.window.lines}) == 3)
        times = [line.time for line in screen.pane.window.lines]
        assert times == sorted(times)
        finding = screen.controller.state.findings[0]
        for evidence in finding.evidence:
            screen.controller.reveal(finding, evidence)
            wanted = evidence.source, evidence.offset
            await eventually(
                lambda wanted=wanted: (
                    (screen.pane.window.line.log.name, screen.pane.window.line.position.offset) == wanted
                ),
                wanted,
                10,
            )


async def test_why_more_cannot_be_read_is_wrapped(site):
    site.node().write("StartLog", "a line")
    async with live(site) as screen:
        await screen.shows("a line")
        screen.pane.show(screen.pane.window._replace(trouble="exec1 is not connected; " * 8 + "open it again"))
        await screen.shows("More cannot be read", "again")
