import asyncio
from dataclasses import replace

from condortop.model.finding import Evidence
from condortop.model.job_key import JobKey
from condortop.model.problem import Problem
from condortop.model.state import Mode
from condortop.sources.remote.details import AD
from condortop.tui import drill_calls
from condortop.tui.feature import Feature
from condortop.widgets.base.selection import Selection
from condortop.widgets.base.spans import text_of
from condortop.widgets.machine.sandbox import GrowingFile
from support.screen import screen_of
from support.states import Capture
from support.waiting import eventually

STUCK = Capture("spinning-starter")
FINDING = STUCK.state.findings[0]


async def test_a_slots_ad_can_be_searched_and_copied_and_only_the_tab_in_sight_is_asked_for():
    async with screen_of(STUCK.state, (80, 24), STUCK.answer) as screen:
        await screen.press("j", "enter")
        await screen.shows("from the startd")
        await screen.press("/", *"remoteuser", "enter", "y")
        assert screen.app.clipboard == 'RemoteUser = "alice@example.org"'
        assert [name for _, name, _ in screen.engine.calls] == ["details.ad"]
        await screen.press("tab", "/", *"clusterid")
        await screen.shows("from the sandbox", "ClusterId")
        await screen.press("escape", "escape")
        assert screen.app.screen is screen.app.main


async def test_a_process_shows_its_command_line_and_open_files():
    async with screen_of(STUCK.state, answer=STUCK.answer) as screen:
        await screen.press("j", "2", "enter")
        await screen.shows("condor_starter -f", "Open files", "StarterLog.slot1_1", "/usr/sbin/condor_starter")


async def test_the_sandbox_lists_and_opens_files_and_shows_the_jobs_output():
    async with screen_of(STUCK.state, answer=STUCK.answer) as screen:
        await screen.press("j", "enter", "4")
        await screen.shows("result.txt")
        await screen.click_on("result.txt", times=2)
        await screen.shows("the answer is 42")
        await screen.press("escape")
        await screen.click_on("5 stdout")
        await screen.shows("_condor_stdout", "the answer is 42")


async def test_output_is_followed_from_where_it_stopped_and_kept_when_the_job_ends():
    pieces = {None: ("one\ntw", 0, 6), 6: ("o\nthree\n", 6, 14)}

    async def answer(host, name, args):
        if name != "sandbox.read" or args["offset"] not in pieces:
            raise Problem("starter has no sandbox")
        text, start, end = pieces[args["offset"]]
        return {"text": text, "offset": start, "end": end, "size": end}

    async with screen_of(STUCK.state, answer=answer) as screen:
        await screen.press("j", "enter", "5")
        lines = [line.strip() for line in (await screen.shows("no sandbox", "three")).splitlines()]
        assert lines[3:6] == ["one", "two", "three"]
        await screen.press("escape")
        await eventually(lambda: not list(screen.app.workers))


def test_a_truncated_file_starts_over_and_an_endless_one_stays_bounded():
    page = GrowingFile()
    page.extend("old\n", 0, 4)
    page.extend("10%\r20%\r", 0, 8)
    page.extend("done\r\n", 8, 14)
    assert [text_of(each.text) for each in page.paragraphs] == ["done"]
    page.extend("x\n" * 20_000 + "y" * 50_000, 14, 90_014)
    assert len(page.paragraphs) < 5010 and len(page.paragraphs[-1].text) <= 4000


async def test_keys_work_while_a_daemon_keeps_its_answer():
    async def never(*_):
        await asyncio.Event().wait()

    async with screen_of(STUCK.state, answer=never) as screen:
        await screen.press("j", "enter")
        await screen.shows("Asking…")
        await screen.press("3")
        await screen.shows("condor_starter -f")  # what is known already
        await screen.press("escape")
        await screen.shows("1 Slots")


async def test_a_malformed_reply_is_a_message():
    async def nonsense(*_):
        return {"attributes": 7, "files": [{}]}

    async with screen_of(STUCK.state, answer=nonsense) as screen:
        await screen.press("j", "enter")
        for tab in "12345":
            await screen.press(tab)
            await screen.shows("could not be read")


async def test_enter_on_evidence_goes_to_its_log_line():
    revealed = []

    class Log(Feature):
        def reveal(self, finding, evidence):
            revealed.append(evidence)

    lines = tuple(Evidence("StartLog", f"line {number}", number, number * 80) for number in (4, 9))
    state = replace(STUCK.state, findings=(replace(FINDING, evidence=lines),))
    async with screen_of(state, (80, 24), features=[Log]) as screen:
        await screen.press("3", "enter")
        await screen.shows("Remedy", "StartLog:9")
        await screen.press("j", "enter")
        await eventually(lambda: screen.app.main.pane == "log")
        assert revealed[-1] == lines[1]


async def test_the_present_is_never_passed_off_as_the_past():
    async with screen_of(STUCK.state, answer=STUCK.answer) as screen:
        screen.controller.show_past(replace(STUCK.state))
        await screen.press("j", "enter")
        await screen.shows("not kept from the past")
        assert screen.engine.calls == []


async def test_logs_alone_have_nothing_to_drill_into():
    state = replace(STUCK.changed(processes={}), mode=Mode.FILES, findings=())
    async with screen_of(state) as screen:
        await screen.press("j", "enter")
        await screen.shows("Logs hold no ClassAds")


def test_a_machine_that_is_not_open_is_asked_about_through_one_that_is():
    slot = STUCK.machine.slots[1]._replace(host="far.example.org", starter=None)
    chosen = Selection(slot.host, slot, job=JobKey("head.example.org", slot.job))
    key = STUCK.machine.key
    assert drill_calls.slot_ad(STUCK.state, chosen) == drill_calls.ProbeQuestion(
        key, AD, {"slot": slot.name, "host": slot.host}
    )
    assert drill_calls.job_ad(STUCK.state, chosen).args["schedd"] == "head.example.org"
    assert drill_calls.sandbox_list(STUCK.state, chosen) is None
