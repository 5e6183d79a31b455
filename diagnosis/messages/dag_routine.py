"""Finds the stretches of a dagman.out in which nodes only go their usual way. Most of a large one is such stretches.

No finding rests on a node that was submitted, ran and succeeded. But a node's trouble may be told long after its
start, so the log is first searched for the nodes that any other line names. The process that parses large logs imports
this, so it imports no rules.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

from ...model.log import FindStretches, Stretch

_MOST_NAMES = 200_000
_PREFIXES = rb"[-\d/:.T]+ (?:\d\d:[\d:.]+ )?(?:\((?:fd:\d+|pid:\d+|D_ALWAYS)\) )*"
_TURNS_TO_NODE = rb"Submitting \w+ Node (\S+) job\(s\)\.\.\.|Running (?:PRE|POST) script of Node (\S+)\.\.\."
_USUAL_EVENT = rb"Event: ULOG_(?:SUBMIT|EXECUTE|JOB_TERMINATED|IMAGE_SIZE|FILE_TRANSFER|POST_SCRIPT_TERMINATED) for .*"
_ROUTINE = (
    _USUAL_EVENT,
    rb"Number of idle job procs: \d+",
    rb"Node \S+ job (?:proc \([\d.]+\) completed successfully\.|completed)",
    _TURNS_TO_NODE,
    rb"Submitting node \S+ from file \S+ using direct job submission",
    rb"\s*assigned \w+ ID \([\d.]+\)",
    rb"Reassigning the id of job \S+ from \([\d.]+\) to \([\d.]+\)",
    rb"(?:PRE|POST) Script of [Nn]ode \S+ completed successfully\.",
    # With condor_submit in place of direct submission
    rb"(?:Adding a DAGMan workflow log|Masking the events recorded|Mask for workflow log is|submitting: ).*",
    rb"From submit: (?:Submitting job\(s\)\.*|\d+ job\(s\) submitted to cluster \d+\.)",
    # Once a cycle
    rb"DAG status: \d \(DAG_STATUS_(?:OK|NODE_FAILED)\)|Of \d+ nodes total:| Done +Pre +Queued .*| *[=\d][ =\d]*",
    rb"\d+ job proc\(s\) currently held|Just submitted \d+ \w+ this cycle\.\.\.|Currently monitoring \d+ .*",
    rb"DAGMan Runtime Statistics: .*|Note: \d+ total \w+ deferrals because of .*",
)
# Each of these begins with the newline before its line, which makes the search quick.
_OTHER_LINE = re.compile(rb"\n(?!%s(?:%s)\r?\n)" % (_PREFIXES, b"|".join(_ROUTINE)))
_FIRST_STEP = re.compile(rb"\n%s(?:%s|%s)" % (_PREFIXES, _TURNS_TO_NODE, _USUAL_EVENT))
_LAST_TURN = re.compile(rb"(?s:.*)(?P<line>\n)%s(?:%s)" % (_PREFIXES, _TURNS_TO_NODE))
_LAST_EVENT = re.compile(rb"(?s:.*)(?P<line>\n)%s%s" % (_PREFIXES, _USUAL_EVENT))
_DOOMED = b"(DAG_STATUS_NODE_FAILED)"
_NODE = re.compile(rb"ode ([^\s,]+)")
_ANY_NAME = re.compile(rb"(?:[Nn]ode|Job|Name:) (?=([^\s,]+))")


def routine_stretches(log: Iterable[bytes]) -> FindStretches:
    """Takes the whole log, in blocks of whole lines."""
    troubled: set[bytes] = set()
    working_on = b""  # a failure to submit names no node
    for block in log:
        block = b"\n" + block
        for start, end in pairwise([0, *_other_lines(block)]):
            if turn := _LAST_TURN.match(block, start, end):
                working_on = turn[2] or turn[3]
            if line := block[end + 1 : block.find(b"\n", end + 1) + 1]:
                for name in (working_on, *_ANY_NAME.findall(line)):
                    name = name.partition(b",")[0]
                    troubled.update((name, name.rstrip(b"."), name + b"..."))
        if len(troubled) > _MOST_NAMES:
            return lambda _: ()
    return partial(_stretches, troubled)


def _other_lines(block: bytes) -> list[int]:
    """The place of the newline before each line that is not routine. The block's last newline is among them."""
    return [found.start() for found in _OTHER_LINE.finditer(block)]


def _stretches(troubled: set[bytes], block: bytes) -> Iterator[Stretch]:
    kept = [block.find(b"\n"), *_other_lines(block)]
    if not troubled.isdisjoint(_NODE.findall(block)):
        kept += [block.rfind(b"\n", 0, found.start()) for found in _NODE.finditer(block) if found[1] in troubled]
    for start, end in pairwise(sorted(kept)):
        if (doomed := block.find(_DOOMED, start, end)) >= 0:  # it is repeated, and counts once
            doomed = block.rfind(b"\n", 0, doomed)
            yield from _between(block, start, doomed)
            start = doomed
        yield from _between(block, start, end)


def _between(block: bytes, start: int, end: int) -> Iterator[Stretch]:
    """Yields what may be left out between two lines that are read, if anything.

    DAGMan's lines rely on those before: an id belongs to the node last named, and so does a complaint. So a stretch
    begins with a new step, and reading goes on with the last node that DAGMan turned to, or else with its last event.
    """
    first = _FIRST_STEP.search(block, start + 1, end)
    if first is None:
        return
    end = block.rfind(b"\n", 0, end)  # a failure is shown with the two lines before it
    last = _LAST_TURN.match(block, first.start(), end) or _LAST_EVENT.match(block, first.start(), end)
    if last and last.start("line") > first.start():
        yield first.start() + 1, last.end("line")
