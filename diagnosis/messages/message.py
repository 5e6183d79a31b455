"""The shape of a catalogue entry: one wording of HTCondor's, and what it means."""

import re
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property, lru_cache

from ...model.log import LogKind


class Says(IntEnum):
    """What a message tells, whatever its wording. The comments name the fields that it may give."""

    USER_TEXT = auto()  # it quotes a job's owner, so nothing in it is believed
    # Daemons
    STARTING_UP = auto()  # daemon
    OWN_PID = auto()  # pid
    DAEMON_STARTED = auto()  # program, pid
    DAEMON_ENDED = auto()  # daemon or program, pid, how
    DAEMON_NOT_STARTED = auto()  # program, why
    DAEMON_TOLD_TO_STOP = auto()  # daemon, pid; with neither, the master itself
    DAEMON_SWITCHED_OFF = auto()  # daemon; without it, all under the master
    DAEMON_SWITCHED_ON = auto()  # likewise
    START_FORBIDDEN = auto()  # setting; daemon, if it is the master
    RESTART_ORDERED = auto()  # of the master and all under it
    MASTER_RESTARTS = auto()  # now that all under it have exited
    DAEMON_EXITING = auto()  # daemon, status
    RESTART_PUT_OFF = auto()  # program, seconds
    STOP_IGNORED = auto()  # daemon
    CHILD_HUNG = auto()  # pid
    FATAL_ERROR = auto()  # why, file
    CRASH_DUMP = auto()  # signal or exception, pid
    LOG_UNWRITABLE = auto()  # pid
    NO_SPACE = auto()
    ACCESS_REFUSED = auto()  # user, peer, command, level, why
    ACCESS_NOT_GIVEN = auto()  # user, peer, why
    CREDENTIAL_FAILED = auto()  # what, weak
    CREDENTIAL_ACCEPTED = auto()
    SLOW_DNS = auto()  # name, seconds
    COLLECTOR_FAILED = auto()  # collector
    CONNECT_FAILED = auto()  # why
    KNOWN_CAUSE = auto()  # it has a wording of the table in causes/
    # The startd and its starters
    STARTER_IGNORES_KILL = auto()  # pid
    STARTER_CRASHED = auto()  # signal
    SIGNAL_FAILED = auto()  # pid or address, state
    # The collector
    STARTD_SIGNED_OFF = auto()  # name
    # The schedd, before a job's run
    SUBMIT_REFUSED = auto()  # why, setting
    CLAIM_FAILED = auto()  # where, owner, why
    CLAIM_REFUSED = auto()  # likewise
    SHADOW_NOT_SPAWNED = auto()  # job, program
    # A job's run, in any log
    RUN_STARTED = auto()  # job, where, owner
    RUN_ENDED = auto()  # job, outcome, why, code, exit, signal, where
    RUN_FAULT = auto()  # why
    WILL_END = auto()  # ender, why, code; or outcome
    REPRIEVED = auto()
    DISCONNECTED = auto()  # why, lease
    RECONNECTED = auto()
    SHADOW_EXITED = auto()  # job, pid, status
    SHADOW_CRASHED = auto()  # pid, how
    RUN_REFUSED = auto()  # where
    SLOT_CLAIMED = auto()  # owner
    SLOT_PREEMPTING = auto()
    CLAIM_DEACTIVATED = auto()  # why
    STARTER_GONE = auto()
    # DAGMan
    DAG_STARTING = auto()  # job
    DAG_NAMED = auto()  # cluster, batch or file
    DAG_RECOVERING = auto()  # begins
    DAG_SUBMITTING = auto()  # node; also when it runs the node's script
    DAG_SUBMIT_FILE = auto()  # file
    DAG_SUBMITTED = auto()  # cluster, proc
    DAG_SUBMIT_FAILED = auto()  # tries
    DAG_NODE_EVENT = auto()  # event, node, cluster, proc
    DAG_HOLD_REASON = auto()  # why
    DAG_NODE_ENDED = auto()  # node, how; script, or cluster and proc
    DAG_NODE_RETRIED = auto()  # node
    DAG_NODE_LISTED = auto()  # field, value
    DAG_COMPLAINT = auto()
    DAG_DOOMED = auto()
    DAG_STOPPED = auto()
    DAG_GIVING_UP = auto()  # why, rescue or file
    DAG_QUIET = auto()  # seconds
    DAG_NODE_PENDING = auto()  # node, cluster
    DAG_NODE_LOST = auto()  # node, cluster
    DAG_EXITING = auto()  # job, status


Fields = dict[str, str]

_REPEATS = re.compile(r"\{\d*,?\d*\}")
_PARTICULAR_DIGIT = re.compile(r"\d|\(\?P=")  # or the same digits again


@dataclass(frozen=True)
class Message:
    says: Says
    literal: str  # in every such line, and in as few others as can be: the only part that big files are scanned for
    pattern: str  # searched for in the record's text; its named groups are the fields. Empty: the literal is enough
    sample: str
    log: LogKind | None = None  # who writes it; None: any daemon
    given: Fields = field(default_factory=Fields)  # fields that the wording itself implies
    ambiguous: bool = False  # other daemons write the same words, and mean something else
    detail: bool = False  # every job writes it and no finding needs it, so only one job's story looks for it

    @property
    def by_form(self) -> bool:
        """True if the literal is a common word, which is looked for only in a log known to be its writer's."""
        return self.says is Says.DAG_COMPLAINT

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.DOTALL)

    @cached_property
    def _groups(self) -> tuple[tuple[str, int], ...]:
        return tuple(self.regex.groupindex.items())

    @cached_property
    def minds_digits(self) -> bool:
        """True if it may match one line, and not another that differs only in its digits."""
        return _PARTICULAR_DIGIT.search(self.literal + _REPEATS.sub("", self.pattern)) is not None

    def places(self, text: str) -> tuple[tuple[str, slice], ...] | None:
        """Returns where `read` would find each field, or None if the text is not this message."""
        if (match := self.regex.search(text)) is None:
            return None
        return _places(self._groups, match.regs)

    def read(self, text: str) -> Fields | None:
        """Returns the fields of a text that holds the literal, or None if it is not this message."""
        if not self.pattern:
            return self.given
        if (match := self.regex.search(text)) is None:
            return None
        return self.given | match.groupdict("")


@lru_cache(maxsize=2048)
def _places(groups: tuple[tuple[str, int], ...], spans: tuple[tuple[int, int], ...]) -> tuple[tuple[str, slice], ...]:
    return tuple((name, slice(*spans[number])) for name, number in groups)
