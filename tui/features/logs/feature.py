"""The log pane: follows the selection, or shows all logs merged."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from textual.widget import Widget

from ....diagnosis.explain.lines import explain
from ....engine.logs.evidence import locate
from ....engine.logs.scopes import ERRORS, ChosenLogs, choose, key_of, words_sieve
from ....engine.logs.view import LogView
from ....model.finding import Evidence, Finding
from ....model.logbook import LogId, LogLine, LogWindow, Scope
from ....model.problem import Problem
from ....model.state import Mode, State
from ....sources.tail.cursor import Pick
from ....widgets.base.pane import Caption, NeedsChanged
from ....widgets.base.selection import Selection
from ....widgets.logs.pane import LogPane, LogRequest
from ...feature import Command, Feature, ScreenController
from .captions import caption_of, labels_of, log_choices, scope_of, why_empty
from .fetching import can_fetch, fetch

_FAR = 1_000_000  # a step to the top or the bottom


class _AnsweredLogPane(LogPane):
    def __init__(self, answer: Callable[[LogPane.Requested], object]) -> None:
        super().__init__()
        self._answer = answer

    def on_log_pane_requested(self, event: LogPane.Requested) -> None:
        event.stop()
        self._answer(event)


class LogsFeature(Feature):
    def __init__(self, controller: ScreenController) -> None:
        super().__init__(controller)
        self.pane = _AnsweredLogPane(self._answer)
        self.view = LogView(self._draw)
        self._logs = controller.engine.logs
        self._selected = Scope()
        self._pinned: Scope | None = None  # the user's own choice, which outlasts selections
        self._borrowed: Scope | None = None  # for a finding's evidence, until the next selection
        self._choice = ChosenLogs("", ())
        self._labels: dict[LogId, str] = {}
        self._basis: tuple[object, ...] = ()  # what the choice was made from
        self._until: float | None = None
        self._listed: object = None
        self._said = ("", False)  # why the pane is empty, and whether it is still reading
        self._caption = ("", "")

    def log_pane(self) -> Widget:
        return self.pane

    def commands(self) -> Iterable[Command]:
        def focused(run: Callable[[], object]) -> Callable[[], object]:
            def focus_and_run() -> object:
                self.controller.focus_pane("log")
                return run()

            return focus_and_run

        def searching() -> bool:
            return bool(self.pane.search)

        log = partial(Command, group="Log")
        return [
            log("log.explain", "x", "Explain the log line in plain words", self._explain, "Explain"),
            log("log.pause", "p", "Pause the log, or follow it again", self._toggle_pause),
            log("log.next-error", "e", "Next error in the log", focused(partial(self._find_error, 1))),
            log("log.previous-error", "E", "Previous error in the log", focused(partial(self._find_error, -1))),
            log("log.search", "f", "Find in the log", focused(self.pane.ask_for_search)),
            log("log.next-match", "n", "Next match", focused(partial(self._find_words, [1])), when=searching),
            log("log.previous-match", "N", "Previous match", focused(partial(self._find_words, [-1])), when=searching),
            log("log.wrap", "w", "Wrap long log lines, or cut them", self._toggle_wrap),
            log("log.merge", "m", "All logs merged by time, or follow the selection", self._toggle_merged),
            log("log.choose", "l", "Choose a log", self._choose_log),
            log(
                "log.fetch",
                "F",
                "Fetch the machine's logs with condor_fetchlog",
                self._fetch,
                "Fetch logs",
                self._can_fetch,
            ),
        ]

    def start(self) -> None:
        self._logs.listeners.append(self._heard)
        self.controller.spawn(self.view.run())
        self._turn()

    def show(self, state: State) -> None:
        if state.mode is Mode.FILES and (listed := (tuple(state.machines), state.progress is None)) != self._listed:
            self._listed = listed
            self.controller.spawn(self._list_files(list(state.machines)))
        until = None
        if state.mode is not Mode.FILES and not self.controller.is_live and self._is_past(state):
            until = state.now
        if until != self._until:
            self._until = until
            self._turn()
        else:
            self._heard(grown=False)
        if not self.pane.window.lines:
            self._draw(self.pane.window)

    def follow(self, selection: Selection) -> None:
        scope = self._scope
        self._selected, self._borrowed = scope_of(selection), None
        machine = self.controller.state.machine(selection.host)
        is_head_of_pool = machine is not None and machine.is_head and self.controller.state.pool is not None
        if is_head_of_pool and self._selected == Scope(selection.host):
            self._selected = Scope(selection.host, news_only=True)  # the negotiator's rounds would drown the rest
        resumes_following = self._pinned is None and not self.view.following and selection.pane != ""
        if self._scope != scope or resumes_following:
            self._turn()

    def reveal(self, finding: Finding | None, evidence: Evidence) -> None:
        state, host = self.controller.state, evidence.host
        if finding and not host:
            host = finding.host
        hosts = [key_of(host, state, self._logs), *state.machines]  # a finding may be about another machine
        scopes = (Scope(host=each, log=evidence.source) for each in hosts if each is not None)
        candidates = [(scope, picks) for scope in scopes if (picks := choose(scope, state, self._logs).picks)]
        candidates = candidates[:1] if evidence.host else candidates[:4]
        found: list[Scope] = []

        async def look() -> LogLine | None:
            for scope, picks in candidates:
                if line := await locate(evidence, picks[0]):
                    found.append(scope)
                    return line
            self.controller.tell(f"That line of {evidence.source} can no longer be read.")
            return None

        def whole_log(_: LogLine) -> Sequence[Pick]:
            self._borrowed = found[0]
            return self._choose()

        if candidates:
            self.pane.filter = ""
            self.view.go_to(self._choose(), look, whole_log)

    @property
    def _scope(self) -> Scope:
        return self._borrowed or self._pinned or self._selected

    def _is_past(self, state: State) -> bool:
        return state is not self.controller.engine.state and state.now < self.controller.engine.state.now

    def _current_basis(self) -> tuple[object, ...]:
        machines = self.controller.state.machines.values()
        return self._logs.listing, *((machine.name, int(machine.skew / 2)) for machine in machines)

    def _choose(self) -> Sequence[Pick]:
        self._basis = self._current_basis()
        self._choice = choose(self._scope, self.controller.state, self._logs)
        self._labels = labels_of(self._choice, self.controller.state)
        return self._choice.picks

    def _turn(self) -> None:
        self.view.show(self._choose(), self._until)

    def _heard(self, grown: bool = True) -> None:
        if self._basis != self._current_basis():
            before = {(pick.buffer, pick.skew) for pick in self._choice.picks}
            after = {(pick.buffer, pick.skew) for pick in self._choose()}
            if after != before:
                has_a_log_in_common = {buffer for buffer, _ in before} & {buffer for buffer, _ in after}
                if has_a_log_in_common:
                    self.view.add(self._choice.picks)
                else:
                    self.view.show(self._choice.picks, self._until)
        if grown and self._until is None:
            self.view.poke()

    async def _list_files(self, keys: Sequence[str]) -> None:
        for key in keys:
            with contextlib.suppress(Problem):  # the notice above the panes tells why files cannot be read
                await self._logs.list_files(key)

    def _draw(self, window: LogWindow) -> None:
        state, pane = self.controller.state, self.pane
        labels = self._labels
        empty = ""
        if not window.lines:
            empty = why_empty(self._scope, self._choice, state, self._logs, self._can_fetch())
        if (labels, empty) != (pane.labels, pane.empty):
            pane.labels, pane.empty, pane.window = labels, empty, window
            pane.redraw()
        pane.show(window)
        if (empty, window.busy) != self._said:
            self._said = (empty, window.busy)
            pane.post_message(NeedsChanged())
        pinned = self._pinned is not None and self._borrowed is None
        caption = caption_of(self._choice, window, state, pinned, self._until is not None)
        if caption != self._caption:
            self._caption = caption
            pane.post_message(Caption(pane, *caption))

    def _answer(self, asked: LogPane.Requested) -> None:
        if asked.what is LogRequest.FILTER:
            if typed := self.pane.filter.strip():
                self.view.set_filter(lambda log: words_sieve(typed, self._labels.get(log, "")))
            else:
                self.view.set_filter(None)
        elif asked.what is LogRequest.SEARCH:
            self._find_words([-1, 1], here=True)
        elif asked.what is LogRequest.EXPLAIN:
            self._explain()
        elif asked.what is LogRequest.CANCEL:
            self.view.cancel()
        elif asked.lines <= -_FAR:
            self.view.to_start()
        elif asked.lines >= _FAR:
            self.view.follow()
        else:
            self.view.step(asked.lines)

    def _toggle_pause(self) -> None:
        if self.view.following:
            self.view.pause()
        else:
            self.view.follow()

    def _toggle_wrap(self) -> None:
        self.pane.wrapped = not self.pane.wrapped
        self.pane.redraw()

    def _toggle_merged(self) -> None:
        self._pin(None if self._pinned == Scope() else Scope())

    def _pin(self, scope: Scope | None) -> None:
        self._pinned, self._borrowed = scope, None
        self._turn()

    def _find_error(self, direction: int) -> None:
        which = "later" if direction > 0 else "earlier"
        missed = f"No {which} error in {self._choice.title}."
        self.view.find(ERRORS, [direction], partial(self.controller.tell, missed), here=self.view.following)

    def _find_words(self, directions: Sequence[int], here: bool = False) -> None:
        words = self.pane.search
        if not words:
            return
        if here:
            missed = f"No line has “{words}”."
        elif directions[0] > 0:
            missed = f"No later line has “{words}”."
        else:
            missed = f"No earlier line has “{words}”."
        self.view.find(words_sieve(words), directions, partial(self.controller.tell, missed), here)

    def _explain(self) -> None:
        from ....widgets.logs.explanation import ExplanationDialog

        if line := self.pane.window.line:
            explanation = explain(line.message or line.text, line.kind, line.head)
            self.controller.app.push_screen(ExplanationDialog(line, explanation))
        else:
            self.controller.tell("There is no log line to explain.")

    async def _choose_log(self) -> None:
        from ....widgets.base.picker import PickerDialog

        choices = log_choices(self._selected, self.controller.state, self._logs)
        if chosen := await self.controller.app.push_screen_wait(PickerDialog[tuple[Scope | None]]("Logs", choices)):
            self._pin(chosen[0])

    def _can_fetch(self) -> bool:
        return can_fetch(self.controller, self._selected)

    async def _fetch(self) -> None:
        self._pin(None)
        await fetch(self.controller, self._selected)


FEATURE = LogsFeature
