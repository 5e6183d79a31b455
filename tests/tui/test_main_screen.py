from dataclasses import replace
from functools import cached_property

import pytest
from textual.events import Key

from condortop.model.finding import BlindSpot, Evidence, Severity
from condortop.model.machine import Link, LinkState
from condortop.model.problem import Problem
from condortop.model.process import Role
from condortop.model.slot import SlotKind
from condortop.model.state import Mode, Progress, State
from condortop.tui.feature import Command, Feature, View, ViewContent
from condortop.widgets.base.marks import Marks
from condortop.widgets.base.outline import paths
from condortop.widgets.base.page import Page, Paragraph
from condortop.widgets.machine.processes import family_tree
from support.screen import screen_of
from support.states import Capture
from support.waiting import eventually

HEALTHY = Capture("healthy")
STUCK = Capture("spinning-starter")
ZOMBIE = Capture("zombie-starter")
FINDING = next(finding for finding in STUCK.state.findings if finding.kind == "stuck-starter")
SIZES = [(80, 24), (200, 50)]


class Listener(Feature):
    def __init__(self, controller):
        super().__init__(controller)
        self.followed, self.revealed = [], []

    def follow(self, selection):
        self.followed.append(selection)

    def reveal(self, finding, evidence):
        self.revealed.append(evidence)


async def test_every_slot_job_and_pid_is_shown():
    async with screen_of(HEALTHY.state) as screen:
        busy = [slot for slot in HEALTHY.machine.slots if slot.job]
        assert busy
        for slot in busy:
            assert screen.line_with(slot.name, "Claimed/Busy", slot.job, "alice")
        for process in HEALTHY.machine.processes.values():
            assert screen.line_with(f" {process.pid} ", process.slot or "", process.job or "")
        await screen.shows("exec1.example.org", "HTCondor 23.9", "● startd", "✓ no findings", "Nothing wrong was found")


@pytest.mark.parametrize("size", SIZES)
async def test_a_finding_shows_without_a_key_and_clears_with_its_cause(size):
    async with screen_of(STUCK.state, size) as screen:
        await screen.shows("1 critical", "stuck-starter", "Cause", FINDING.summary[:40])
        assert screen.line_with("!!", FINDING.subject, "Claimed")
        assert screen.line_with("!!", "starter", str(FINDING.pid))
        assert set(screen.line_with("!!", "starter", str(FINDING.pid))) & set("▂▃▄▅▆▇█")
        assert screen.controller.selection.process is None  # scrolled into view, but not chosen
        await screen.publish(HEALTHY.state)
        assert "!!" not in await screen.shows("Nothing wrong was found")


async def test_choosing_a_finding_selects_its_slot_process_and_log_line():
    line = Evidence("StarterLog.slot1_1", "Create_Process succeeded", line=40, offset=3000)
    state = replace(STUCK.state, findings=(replace(FINDING, evidence=(*FINDING.evidence[:1], line)),))
    async with screen_of(state, features=[Listener]) as screen:
        await screen.press("space", "2", "/", *"procd", "enter", "3")  # both are out of sight
        assert screen.panes.slots.current.name == FINDING.subject
        assert screen.panes.processes.current.pid == FINDING.pid
        listener = screen.controller.features[0]
        assert (listener.followed[-1].slot_name, listener.revealed) == (FINDING.subject, [line])


async def test_slots_and_processes_follow_each_other():
    async with screen_of(HEALTHY.state, features=[Listener]) as screen:
        await screen.press("j")
        assert screen.panes.processes.current.pid == screen.panes.slots.current.starter
        await screen.press("2", "G")
        assert screen.panes.slots.current.name == screen.panes.processes.current.slot
        await screen.click_on("▾ startd")
        assert screen.controller.features[0].followed[-1].daemon == "STARTD"


async def test_a_reused_pid_is_not_the_process_that_was_selected():
    async with screen_of(STUCK.state) as screen:
        starter = STUCK.machine.processes[FINDING.pid]
        other = starter._replace(birth=starter.birth + 1, started=FINDING.last_seen + 60)
        await screen.publish(STUCK.changed(processes={**STUCK.machine.processes, other.pid: other}))
        await screen.press("3")
        assert screen.controller.selection.process is None


async def test_a_symptom_stands_under_its_cause_and_is_dismissed_with_it():
    cause, symptom = ZOMBIE.state.findings[:2]
    assert symptom.caused_by == cause.id
    async with screen_of(ZOMBIE.state) as screen:
        await screen.shows(f"▾ {cause.kind}", f"└─▾ {symptom.kind}", "ZOMBIE")
        await screen.press("3", "d")
        assert symptom.kind not in await screen.shows(f"{len(ZOMBIE.state.findings)} dismissed")
        assert "Nothing wrong" not in screen.text
        await screen.press("D")
        await screen.shows(symptom.kind)


async def test_a_dismissed_finding_returns_when_it_grows_graver_or_happens_again():
    mild = replace(STUCK.state, findings=(replace(FINDING, severity=Severity.WARNING),))
    async with screen_of(mild) as screen:
        await screen.press("3", "d")
        await screen.publish(replace(mild))
        assert FINDING.kind not in screen.text
        await screen.publish(STUCK.state)
        await screen.shows(FINDING.kind)
        await screen.press("d")
        await screen.publish(HEALTHY.state)
        await screen.publish(STUCK.state)
        await screen.shows(FINDING.kind)


@pytest.mark.parametrize("size", SIZES)
async def test_a_blind_spot_gives_cause_and_cure_and_never_reads_as_healthy(size):
    spot = BlindSpot("exec1.example.org", "StartLog", "permission denied", "Run as root.")
    async with screen_of(replace(HEALTHY.state, blind_spots=(spot,)), size) as screen:
        assert "✓" not in await screen.shows("1 unseen", "permission denied")
        await screen.press("3")
        assert "Unseen" not in await screen.shows("Run as root.")
        await screen.press("enter")
        assert (await screen.shows("Unseen: StartLog", "Run as root.")).count("Unseen") == 1


async def test_a_blind_spot_too_long_for_its_row_is_named_below():
    spot = BlindSpot("exec1.example.org", "the logs " * 7 + "of slots", "permission denied", blocking=True)
    async with screen_of(replace(HEALTHY.state, blind_spots=(spot,))) as screen:
        await screen.shows("Unseen   the logs", "of slots")


async def test_a_finding_without_a_remedy_has_no_line_for_one():
    async with screen_of(replace(STUCK.state, findings=(replace(FINDING, remedy="", intent=None),))) as screen:
        assert "Remedy" not in await screen.shows("Cause", "Since")


@pytest.mark.parametrize("size", [(80, 24), (150, 40), (160, 45)])
async def test_names_and_times_outlast_the_lesser_columns(size):
    async with screen_of(STUCK.state, size) as screen:
        job = next(each for each in STUCK.machine.processes.values() if each.is_zombie)
        await screen.shows("TIME", "MEMORY", job.name)


async def test_a_daemon_that_is_down_keeps_its_lights_place_and_explains_the_missing_slots():
    startd = HEALTHY.machine.daemon("STARTD")
    daemons = (*(each for each in HEALTHY.machine.daemons if each is not startd), replace(startd, pid=None))
    async with screen_of(HEALTHY.changed(daemons=daemons, slots=())) as screen:
        await screen.shows("● master  ✗ startd down  ● shared_port", "The startd is not running")


@pytest.mark.parametrize(
    ("severity", "light"), [(Severity.WARNING, "! startd silent"), (Severity.CRITICAL, "✗ startd hung")]
)
async def test_a_daemon_is_called_hung_only_once_that_is_known(severity, light):
    finding = replace(FINDING, kind="hung-daemon", subject="STARTD", severity=severity)
    async with screen_of(replace(HEALTHY.state, findings=(finding,))) as screen:
        await screen.shows(light)


@pytest.mark.parametrize(("died", "light"), [(-10, "● startd"), (10, "✗ startd crash")])
async def test_the_light_of_a_daemon_that_crashed_is_green_once_it_is_back(died, light):
    started = HEALTHY.machine.processes[HEALTHY.machine.daemon("STARTD").pid].started
    crash = replace(FINDING, kind="daemon-crash", subject="STARTD", pid=1, last_seen=started + died)
    async with screen_of(replace(HEALTHY.state, findings=(crash,))) as screen:
        await screen.shows(light)


async def test_nothing_is_called_well_before_it_has_been_looked_at():
    for state in (State(), HEALTHY.changed(complete=False)):
        async with screen_of(state) as screen:
            assert "✓" not in await screen.shows("looking…")


async def test_without_htcondor_it_says_so_and_suggests_the_demo():
    state = HEALTHY.changed(installations=(), daemons=(), processes={}, slots=())
    async with screen_of(state, (80, 24)) as screen:
        assert "✓" not in await screen.shows("HTCondor was not found", "--demo")


async def test_a_lost_link_keeps_the_data_and_says_how_old_it_is():
    down = replace(HEALTHY.changed(link=Link(LinkState.DOWN, "no route to host", "Check the network.")))
    async with screen_of(replace(down, now=HEALTHY.machine.time + 125)) as screen:
        text = await screen.shows("NO LINK", "no route to host", "2m old", "Check the network.", "slot1_1")
        assert "● startd" not in text and "✓" not in text
        await screen.publish(HEALTHY.state)
        assert "NO LINK" not in screen.text


async def test_progress_shows_while_files_are_read():
    async with screen_of(State(Mode.FILES, progress=Progress("Reading logs.tar", 1, 4)), (80, 24)) as screen:
        await screen.shows("FILES", "Reading logs.tar", "25%", "Logs do not show processes")
        await screen.publish(State(Mode.FILES, settled=True))
        assert "Reading" not in await screen.shows("Nothing wrong was found")


async def test_a_replay_says_so_and_never_asks_for_a_refresh():
    async with screen_of(replace(STUCK.state, mode=Mode.REPLAY), (80, 24)) as screen:
        await screen.press("f5")
        await screen.shows("REPLAY", "stuck-starter")
        assert screen.engine.refreshes == 0


async def test_switching_machines_by_key_by_list_and_by_finding():
    other = replace(HEALTHY.machine, key="exec2", name="exec2.example.org", slots=())
    async with screen_of(replace(STUCK.state, machines={"exec2": other, **STUCK.state.machines})) as screen:
        await screen.shows("Processes on exec2", "(1/2)")
        await screen.press(")")
        await screen.shows("Processes on exec1", "(2/2)")
        await screen.press("M", *"exec2", "enter")
        await screen.shows("Processes on exec2")
        await screen.press("3")
        await screen.shows("Processes on exec1")


async def test_zoom_follows_the_keyboard_and_escape_ends_it():
    async with screen_of(HEALTHY.state, (80, 24)) as screen:
        await screen.press("z")
        assert "2 Processes" not in screen.text
        await screen.press("tab")
        assert "1 Slots" not in await screen.shows("2 Processes")
        await screen.press("/", "z", "q", "escape")  # typed, not obeyed
        assert screen.app.main.zoom
        await screen.press("escape")
        await screen.shows("1 Slots", "2 Processes", "3 Findings", "4 Log")


@pytest.mark.parametrize("size", [(20, 5), (40, 12), (120, 30), (100, 60), (170, 24), (400, 120)])
async def test_any_size_works(size):
    async with screen_of(ZOMBIE.state, (80, 24), ZOMBIE.answer) as screen:
        await screen.pilot.resize_terminal(*size)
        await screen.press("j", "3", "enter", "escape", "?", "escape", ":", "escape")
        assert screen.app.screen is screen.app.main
        assert "exec1" in screen.text or size[0] < 40


async def test_keys_that_arrive_in_one_burst_take_effect_in_order():
    async with screen_of(STUCK.state, answer=STUCK.answer) as screen:
        for key in ["2", "slash", *"starter", "enter", "G", "enter", "2", "slash", *"cpus"]:
            screen.app.post_message(Key(key, None))
        await screen.shows("/cpus", "TotalCpus")
        assert screen.panes.processes.filter == "starter"


async def test_a_click_in_another_pane_leaves_its_rows_where_they_were():
    async with screen_of(HEALTHY.state, (80, 24)) as screen:
        before = screen.panes.processes.region
        await screen.click_on("─ procd")
        assert (screen.app.main.pane, screen.panes.processes.region) == ("processes", before)
        assert screen.controller.selection.daemon == "PROCD"


async def test_an_absurd_value_costs_one_pane_and_not_the_screen(monkeypatch):
    async with screen_of(HEALTHY.state) as screen:
        monkeypatch.setattr(type(screen.app), "is_headless", False)
        slots = tuple(slot._replace(entered=float("nan")) for slot in HEALTHY.machine.slots)
        screen.panes.slots.show(replace(HEALTHY.machine, slots=slots), Marks(), 0.0)
        monkeypatch.undo()
        await screen.shows("cannot be drawn", "starter")
        await screen.publish(replace(HEALTHY.state))
        await screen.shows("Claimed/Busy")


async def test_copy_sends_the_finding_in_full():
    async with screen_of(STUCK.state) as screen:
        await screen.press("3", "y")
        assert FINDING.summary in screen.app.clipboard and FINDING.remedy in screen.app.clipboard


async def test_hostile_text_is_shown_and_copied_as_text():
    evil = "[/x][@click=quit]\x1b]0;t\x07"
    job = next(each for each in HEALTHY.machine.processes.values() if each.role is Role.JOB)
    state = HEALTHY.changed(name=evil, processes={job.pid: job._replace(name=evil, argv=(evil, evil), user=evil)})
    state = replace(state, findings=(replace(FINDING, host=evil, summary=evil, remedy=evil),))
    async with screen_of(state) as screen:
        await screen.press("2", "y")
        screen.controller.tell(evil)
        assert "\x1b" not in await screen.shows("Processes on [/x][@click=quit]\\x1b]0;t\\x07")
        assert "\\x1b" in screen.app.clipboard and "\x1b" not in screen.app.clipboard


async def test_static_slots_stand_alone_in_numerical_order_with_their_gpus():
    busy = next(slot for slot in HEALTHY.machine.slots if slot.job)._replace(kind=SlotKind.STATIC, parent=None)
    slots = tuple(busy._replace(name=f"slot{number}", gpus=2, gpus_used=0.5) for number in (10, 2, 1))
    async with screen_of(HEALTHY.changed(slots=slots), (80, 24)) as screen:
        assert [slot.name for slot in screen.panes.slots.rows] == ["slot1", "slot2", "slot10"]
        await screen.shows("GPUS", "0.5/2")


async def test_long_job_ids_and_slot_names_are_not_cut_on_a_small_terminal():
    slot = HEALTHY.machine.slots[1]._replace(name="slot1_128", job="123456789.1234")
    starter = HEALTHY.machine.processes[slot.starter]._replace(slot=slot.name, job=slot.job)
    async with screen_of(HEALTHY.changed(slots=(slot,), processes={starter.pid: starter}), (80, 24)) as screen:
        assert screen.line_with(slot.name, "Claimed/Busy", slot.job, "128M")
        assert screen.line_with("starter", slot.name, slot.job, str(starter.pid))


def test_the_tree_keeps_a_job_that_lost_its_parent_and_survives_a_ring():
    processes = dict(HEALTHY.machine.processes)
    job = next(each for each in processes.values() if each.role is Role.JOB)
    processes[9000] = job._replace(pid=9000, ppid=1)
    processes[9001] = job._replace(pid=9001, ppid=9002)
    processes[9002] = job._replace(pid=9002, ppid=9001)
    roots, children = family_tree(processes)
    assert processes[9000] in children[job.starter]
    assert sorted(path[-1].pid for path in paths(roots, lambda each: children.get(each.pid, ()))) == sorted(processes)


class WholePool(ViewContent):
    @cached_property
    def widget(self):
        return Page([Paragraph("the whole pool")])


class Extra(Feature):
    def views(self):
        content = WholePool()
        yield View("pool", lambda: content, opens_first=lambda state: True)

    def commands(self):
        yield Command("extra.view", "v", "Next view", self.controller.next_view, "View")
        yield Command("extra.fail", "", "Do the impossible", self.fail)

    async def fail(self):
        raise Problem("That cannot be done", "Try less.")


async def test_a_features_view_and_commands_reach_footer_help_and_palette():
    async with screen_of(HEALTHY.state, features=[Extra]) as screen:
        await screen.shows("the whole pool", "v View")
        await screen.click_on("v View")
        await screen.publish(replace(HEALTHY.state))
        assert "the whole pool" not in await screen.shows("Claimed/Busy")
        await screen.press("?")
        assert screen.line_with("v ", "Next view")
        await screen.press("tab")
        assert screen.line_with("v ", "Next view", "extra.view")
        await screen.press("escape", "ctrl+p", *"impossible", "enter")
        await screen.shows("That cannot be done. Try less.")


async def test_the_past_is_held_while_the_present_moves_on():
    async with screen_of(HEALTHY.state) as screen:
        screen.controller.show_past(STUCK.state)
        screen.engine.publish(ZOMBIE.state)
        await screen.shows("PAST", "stuck-starter")
        await screen.press("f5")
        assert not screen.controller.is_live and screen.engine.refreshes == 0
        screen.controller.show_past(None)
        await screen.shows("zombie-starter")
        await screen.press("f5")
        assert screen.engine.refreshes == 1


async def test_a_crash_names_the_fault_and_prints_no_local_variable(capsys):
    def crash():
        password = "hunter" + str(2)
        raise KeyError(len(password))

    with pytest.raises(KeyError):
        async with screen_of(HEALTHY.state) as screen:
            screen.app.call_later(crash)
            await eventually(lambda: screen.app.return_code)
    printed = capsys.readouterr().err
    assert "the screen failed (KeyError" in printed and "hunter2" not in printed


async def test_quitting_stops_the_engine():
    async with screen_of(HEALTHY.state) as screen:
        assert screen.engine.running
        await screen.pilot.press("q")
    await eventually(lambda: not screen.engine.running)


async def test_a_tiny_terminal_shows_one_pane_at_a_time_and_keeps_the_hosts_name():
    async with screen_of(STUCK.state, (36, 10)) as screen:
        assert "Processes" not in await screen.shows(" exec1 23.9", "1 critical", FINDING.subject)
        await screen.press("tab", "tab")
        await screen.shows("stuck-starter", "Cause")


async def test_the_first_rows_do_not_say_that_all_is_well_before_the_rules_have_run():
    async with screen_of(replace(HEALTHY.state, judged=False)) as screen:
        assert "✓" not in await screen.shows("Claimed/Busy", "Looking…")
        await screen.publish(HEALTHY.state)
        await screen.shows("✓ no findings")


async def test_a_new_count_of_processes_reaches_the_panes_title():
    machine = HEALTHY.machine
    fewer = replace(machine, processes=dict(list(machine.processes.items())[:-1]))
    async with screen_of(HEALTHY.state) as screen:
        await screen.shows(f"{len(machine.processes)} in all")
        await screen.publish(replace(HEALTHY.state, machines={machine.key: fewer}))
        await screen.shows(f"{len(fewer.processes)} in all")
