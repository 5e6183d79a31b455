"""What a DAGMan is waiting for, as far as its dagman.out tells: scripts, a halt and its throttles."""

import re
from typing import NamedTuple

from ...model.log import LogRecord

_BEGUN = re.compile(r"Running (?P<script>PRE|POST) script of (?:Node|Job) (?P<node>\S+?)\.\.\.")
_ENDED = re.compile(r"(?P<script>PRE|POST) Script of (?:Node|Job) (?P<node>\S+) (?:completed|failed|died)", re.I)
_DEFERRED = re.compile(
    r"Deferring (?P<script>PRE|POST) script of node (?P<node>\S+) for \d+ seconds \(exit status was (?P<status>\d+)"
)
_NODE_GOES_ON = re.compile(r"(?:Submitting|ULOG_POST_SCRIPT_TERMINATED for) \w+ (?:Node|Job) (?P<node>\S+)")
_THROTTLED = re.compile(r"Note: \d+ total .*deferrals because of (?P<throttle>-Max\w+ limit \(\d{1,9}\)|node category)")
_OF_SCRIPTS = re.compile(r"-Max(?P<script>Pre|Post) limit \((?P<most>\d+)")
_HALTED = re.compile(r"DAG is halted because halt file (?P<file>\S+) exists|Halting DAGMan")
_GOES_ON = re.compile(r"DAG going from halted to not-halted|Resuming (?:DAG|work)")
_STARTS = "(CONDOR_DAGMAN) STARTING UP"


class Script(NamedTuple):
    kind: str  # PRE or POST
    node: str
    since: float  # when it was first started for this node
    deferred_with: str = ""  # the exit status with which it last asked to be run again


class DagProgress:
    def __init__(self) -> None:
        self.scripts: dict[str, Script] = {}  # those that have not ended, by node
        self.throttles: set[str] = set()  # in DAGMan's words; each has put something off in this run
        self.is_halted = False
        self.halt_file = ""
        self.last_written = 0.0

    def take(self, record: LogRecord) -> None:
        text = record.text
        self.last_written = record.time
        if _STARTS in text:
            self.scripts, self.throttles, self.is_halted = {}, set(), False
        elif found := _BEGUN.search(text):
            before = self.scripts.get(found["node"])
            if before is None or not before.deferred_with:
                self.scripts[found["node"]] = Script(found["script"], found["node"], record.time)
        elif found := _DEFERRED.search(text):
            script = self.scripts.get(found["node"]) or Script(found["script"], found["node"], record.time)
            self.scripts[found["node"]] = script._replace(deferred_with=found["status"])
        elif found := _ENDED.search(text) or _NODE_GOES_ON.search(text):
            self.scripts.pop(found["node"], None)
        elif found := _THROTTLED.search(text):
            self._note_throttle(found["throttle"])
        elif found := _HALTED.search(text):
            self.is_halted, self.halt_file = True, found["file"] or ""
        elif _GOES_ON.search(text):
            self.is_halted = False

    def _note_throttle(self, throttle: str) -> None:
        """DAGMan counts a script that asks to be deferred under the limit on scripts, though that is not reached."""
        if limit := _OF_SCRIPTS.match(throttle):
            under_way = [each for each in self.scripts.values() if each.kind == limit["script"].upper()]
            if len(under_way) < int(limit["most"]):
                return
        self.throttles.add(throttle)
