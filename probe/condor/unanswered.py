"""Bounds the questions that are put to a silent daemon, by all of one user's probes on this machine together.

A question that gets no answer outlives its tool. Its connection stays in the daemon's listen queue until the daemon
moves or dies, and holds two descriptors in the shared port: until the tool's own timeout, or for good if it has none.
So after two of them a daemon is asked again only when it gives a sign of life, which is read without asking it.
"""

import contextlib
import errno
import socket
import sys
import threading
import time
import zlib
from typing import Any, Callable, Dict, Generator, List, NamedTuple, Optional

from ..base.state import Entries, SharedFile
from .tools import Result

VERSION = 1
MOST_UNANSWERED = 2
PROMPT_RETRIES = 3  # signs of life that each earn a question at once
FIRST_PAUSE, LONGEST_PAUSE = 60, 900  # between later retries, while the daemon moves and does not answer
LAGGING_PAUSE = 60
LATE = 1.0  # seconds after which a question is written down, so that it counts even if this process ends
SILENCE = 3.0  # a tool that fails sooner was refused, and has left nothing open
LOOK_SECONDS = 0.5
KEPT_SECONDS = 30 * 86400
MOST_KEPT = 5000

FILE = SharedFile("unanswered.json", VERSION)


class AskedDaemon(NamedTuple):
    key: str
    # Returns a mark that changes when the daemon moves; or None if nothing of ours can be waiting for it.
    sign: Callable[[], Optional[str]]
    lag: float = 0  # seconds that the mark may stay the same although the daemon has come back
    is_local: bool = False  # its sign costs nothing, and is watched for as long as the question would have waited


class DaemonSilence(NamedTuple):
    """The questions that one daemon has not answered. Times are Unix times."""

    questions: int
    retries: int  # how many of the questions a sign of life has earned
    first: float
    last: float
    open_until: float  # the last one may still be answered
    mark: Optional[str]  # taken before the last question, so that no recovery can fall between the two


def run_bounded(daemon: Optional[AskedDaemon], deadline: float, run: Callable[[], Result]) -> Result:
    """Returns the result of `run`, which asks the daemon. A question that is withheld reads as one that timed out."""
    if daemon is None:
        return run()
    silence = silence_of(daemon.key)
    give_up = time.monotonic() + deadline
    mark = daemon.sign() if silence else None
    while silence and mark is not None:
        if _take_turn(daemon, mark, deadline):
            return _settled(daemon.key, time.time() + deadline, run())
        silence = silence_of(daemon.key)
        if silence is None:
            break
        is_open = silence.last <= time.time() < silence.open_until
        if time.monotonic() >= give_up or not (is_open or daemon.is_local):
            return Result(-1, "", "", True, max(time.time() - silence.first, SILENCE))
        time.sleep(LOOK_SECONDS)
        if daemon.is_local:
            mark = daemon.sign()
    if silence:
        _forget(daemon.key)
    return _run_first(daemon.key, deadline, run)


def silence_of(key: str) -> Optional[DaemonSilence]:
    return _parsed(FILE.read().get(key))


@contextlib.contextmanager
def one_at_a_time(key: str, patience: float) -> Generator[None, None, None]:
    """Keeps probes that start together from each putting a first question, which is not counted until it is late.

    The lock is an abstract socket's name, which needs no file and ends with its holder.
    """
    if sys.platform != "linux":
        yield
        return
    give_up = time.monotonic() + patience
    with socket.socket(socket.AF_UNIX) as lock:
        while time.monotonic() < give_up:
            try:
                lock.bind(f"\0condortop-asks-{zlib.crc32(key.encode()):x}")
                break
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    break
                time.sleep(0.05)
        yield


def _run_first(key: str, deadline: float, run: Callable[[], Result]) -> Result:
    """Asks a daemon that is not known to be silent. The question is written down only if its answer is late."""
    began = time.time()

    def counted(before: Optional[DaemonSilence]) -> DaemonSilence:
        before = before or DaemonSilence(0, 0, began, began, 0, None)
        open_until = max(before.open_until, began + deadline)
        return before._replace(questions=before.questions + 1, last=began, open_until=open_until)

    late = threading.Timer(LATE, _change, [key, counted])
    late.daemon = True
    late.start()
    try:
        result = run()
    finally:
        late.cancel()
        late.join()
    if _is_silence(result) and silence_of(key) is None:
        _change(key, counted)
    return _settled(key, began + deadline, result)


def _take_turn(daemon: AskedDaemon, mark: str, deadline: float) -> bool:
    """True if a question may be put now. If so it has been counted, and no other probe gets the same turn."""
    if _with_question(silence_of(daemon.key), daemon, mark, deadline) is None:
        return False
    turns: List[Optional[DaemonSilence]] = []

    def take(before: Optional[DaemonSilence]) -> Optional[DaemonSilence]:
        turns.append(_with_question(before, daemon, mark, deadline))
        return turns[-1] or before

    _change(daemon.key, take)
    return turns[-1] is not None


def _with_question(
    silence: Optional[DaemonSilence], daemon: AskedDaemon, mark: str, deadline: float
) -> Optional[DaemonSilence]:
    """Returns the silence with one more question in it, or None if that one must be withheld."""
    now = time.time()
    silence = silence or DaemonSilence(0, 0, now, now, 0, None)
    waited = abs(now - silence.last)  # the clock may have been set back
    asked = silence._replace(questions=silence.questions + 1, last=now, open_until=now + deadline, mark=mark)
    if silence.questions < MOST_UNANSWERED:
        return asked
    if mark != silence.mark and waited >= _pause(silence.retries):
        return asked._replace(retries=silence.retries + 1)
    mark_may_lag = abs(silence.last - silence.first) < daemon.lag
    if mark_may_lag and waited >= LAGGING_PAUSE:
        return asked
    return None


def _pause(retries: int) -> float:
    if retries < PROMPT_RETRIES:
        return 0
    return min(FIRST_PAUSE << min(retries - PROMPT_RETRIES, 10), LONGEST_PAUSE)


def _is_silence(result: Result) -> bool:
    return result.timed_out or (not result.ok and result.seconds >= SILENCE)


def _settled(key: str, open_until: float, result: Result) -> Result:
    def closed(silence: Optional[DaemonSilence]) -> Optional[DaemonSilence]:
        if silence is None or silence.open_until > open_until:  # another's question is still open
            return silence
        return silence._replace(open_until=0)

    if _is_silence(result):
        _change(key, closed)
    else:
        _forget(key)
    return result


def _forget(key: str) -> None:
    if silence_of(key):
        _change(key, lambda _: None)


def _change(key: str, edit: Callable[[Optional[DaemonSilence]], Optional[DaemonSilence]]) -> None:
    def edited(entries: Entries) -> Entries:
        silences = {name: _parsed(entry) for name, entry in entries.items()}
        silences[key] = edit(silences.get(key))
        return _newest(silences)

    FILE.change(edited)


def _newest(silences: Dict[str, Optional[DaemonSilence]]) -> Entries:
    kept = [(key, each) for key, each in silences.items() if each]
    kept.sort(key=lambda pair: pair[1].last)
    return {key: dict(each._asdict()) for key, each in kept[-MOST_KEPT:]}


def _parsed(entry: Any) -> Optional[DaemonSilence]:
    """Returns None for a damaged entry, and for an old one: nothing tells that a silent daemon has gone for good."""
    try:
        questions, retries, first, last, open_until, mark = (entry[name] for name in DaemonSilence._fields)
        silence = DaemonSilence(int(questions), int(retries), float(first), float(last), float(open_until), mark)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return silence if abs(time.time() - silence.last) < KEPT_SECONDS else None
