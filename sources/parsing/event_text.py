"""The attributes of a job event in the text format, under the names that HTCondor's ClassAd for it has."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from ...model.events import EVENTS

Attributes = dict[str, object]

TRANSFER_STEPS = tuple(
    f"{step} {way} files"
    for way in ("input", "output")
    for step in ("Entered queue to transfer", "Started transferring", "Finished transferring")
)

# Each is searched for in the event's text, from whose lines the indentation has been taken.
_SUBMIT = (r"host: (?P<SubmitHost>\S+)", r'(?:DAG Node: |DAGNodeName = ")(?P<DAGNodeName>[^"\n]+)')
_NOTES = r"\A.*\n(?!WARNING: |\[)(?P<LogNotes>.+)(?:\n(?!WARNING: )(?P<UserNotes>.+))?"
_EXECUTE = (r"host: (?P<ExecuteHost>\S+)", r"SlotName: (?P<SlotName>\S+)")
_EXIT = (
    r"\(return value (?P<ReturnValue>-?\d+)",
    r"termination \(signal (?P<TerminatedBySignal>\d+)",
    r"Corefile in: (?P<CoreFile>.+)",
)
_REASON = r"\A.*\n(?P<Reason>(?s:.+))"
_HOLD_CODES = r"\nCode (?P<HoldReasonCode>-?\d+) Subcode (?P<HoldReasonSubCode>-?\d+)"
_GRID = (r"GridResource: (?P<GridResource>.+)", r"GridJobId: (?P<GridJobId>.+)")
_FIELDS: dict[int, tuple[str, ...]] = {
    0: (*_SUBMIT, _NOTES, r"warning\(s\): (?P<Warnings>.+)"),
    1: _EXECUTE,
    2: (r"\((?P<ExecuteErrorType>\d+)\)",),
    4: (
        *_EXIT,
        r"Code (?P<ReasonCode>-?\d+) Subcode (?P<ReasonSubCode>-?\d+)",
        r"\n(?!\(\d\) |Usr \d|\d+ +- |Partitionable R|\w+(?: \(\w+\))? +:)(?:Reason: )?(?P<Reason>.+)",
    ),
    5: _EXIT,
    6: (r"updated: (?P<Size>-?\d+)",),
    7: (r"\A.*\n(?P<Message>(?s:.+?))(?:\n\d+ +- +Run Bytes|\Z)",),
    8: (r"\A(?P<Info>.+)",),
    9: (r"\A.*\n(?P<Reason>.+)",),
    10: (r"suspended: (?P<NumberOfPIDs>\d+)",),
    12: (r"\A.*\n(?!Reason unspecified|Code -?\d)(?P<HoldReason>(?s:.+?))(?:\nCode -?\d+ Subcode|\Z)", _HOLD_CODES),
    13: (_REASON,),
    14: (r"Node (?P<Node>\d+)", *_EXECUTE),
    15: (r"Node (?P<Node>\d+)", *_EXIT),
    16: (*_EXIT, _SUBMIT[1]),
    21: (
        r"\A\w+ from (?P<Daemon>\S+) on\s(?P<ExecuteHost>\S+):\s(?P<ErrorMsg>(?s:.+?))(?:\nCode -?\d+ Subcode|\Z)",
        _HOLD_CODES,
    ),
    22: (r"\A.*\n(?P<DisconnectReason>.+)", r"\n.*reconnect to (?P<StartdName>[^\s,]+)(?:\s(?P<StartdAddr><\S+))?"),
    23: (
        r"reconnected to (?P<StartdName>\S+)",
        r"startd address: (?P<StartdAddr>\S+)",
        r"starter address: (?P<StarterAddr>\S+)",
    ),
    24: (r"\A.*\n(?P<Reason>.+)", r"reconnect to (?P<StartdName>[^\s,]+)"),
    25: _GRID,
    26: _GRID,
    27: _GRID,
    33: (r"attribute (?P<Attribute>\S+) (?:from .* )?to (?P<Value>.+)",),
    35: (*_SUBMIT, _NOTES),
    36: (r"Materialized (?P<NextProcId>\d+) jobs from (?P<NextRow>\d+)",),
    37: (r"\A.*\n(?P<Reason>.+)", r"PauseCode (?P<PauseCode>\d+)", r"HoldCode (?P<HoldCode>\d+)"),
    38: (_REASON,),
    40: (r"in queue: (?P<QueueingDelay>\d+)", r"to host: (?P<Host>\S+)"),
    46: (_REASON,),
}
_NUMERIC = re.compile(r"Code$|^(?:Size|Node|ReturnValue|TerminatedBySignal|Number.*|Next.*|.*Delay|.*Type)$")
_MEASURE = re.compile(r"^(\d+|Usr .{,60}?) +- +(\w.*)", re.MULTILINE)
_BYTES = re.compile(r"(Run|Total) Bytes (Sent|Received)")
_RESOURCE = re.compile(r"([A-Za-z]\w*)(?: \(\w+\))? *:")
_ASSIGNMENT = re.compile(r"^([A-Za-z_]\w*) = (.+)", re.MULTILINE)
_NUMBER = re.compile(r"-?\d{1,30}(\.\d*)?([eE][-+]?\d+)?")


def text_attributes(number: int, text: str) -> Attributes:
    flat = "\n".join(filter(None, map(str.strip, text.split("\n"))))
    my_type = EVENTS[number].my_type if number in EVENTS else ""
    found: Attributes = {}
    if my_type:
        found["MyType"] = f"{my_type}Event"
    for pattern, converters in _fields(number):
        if match := pattern.search(flat):
            for (name, convert), value in zip(converters, match.groups(), strict=True):
                if value is not None:
                    found[name] = convert(value)
    if number in (3, 4, 5, 6, 7, 15):
        found.update(_measure(value, label) for value, label in _MEASURE.findall(flat))
    if number in (4, 5, 15, 16):
        found["TerminatedNormally"] = "(1) Normal termination" in flat
        found.update(_resources(text))
    if number == 4:
        found["Checkpointed"] = "(1) Job was checkpointed" in flat
        found["TerminatedAndRequeued"] = "terminated and was requeued" in flat
    elif number == 21 and not flat.startswith("Error"):
        found["CriticalError"] = 0
    elif number == 40:
        found.update(("Type", at) for at, step in enumerate(TRANSFER_STEPS, 1) if flat.startswith(step))
    elif number in (1, 14, 28) or not my_type:
        found.update((name, literal(value)) for name, value in _ASSIGNMENT.findall(flat))
    return found


def literal(text: str) -> object:
    """Reads a ClassAd value. An expression stays text."""
    if number := _NUMBER.fullmatch(text):
        return float(text) if number.lastindex else int(text)
    if len(text) > 1 and text[0] == text[-1] == '"':
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    return {"true": True, "false": False}.get(text.lower(), text)


@lru_cache(maxsize=256)
def _fields(number: int) -> list[tuple[re.Pattern[str], list[tuple[str, Callable[[str], object]]]]]:
    patterns = map(re.compile, _FIELDS.get(number, ()))
    return [
        (each, [(name, literal if _NUMERIC.search(name) else str) for name in each.groupindex]) for each in patterns
    ]


def _measure(value: str, label: str) -> tuple[str, object]:
    """The attribute's name and value for a line such as `27  -  Run Bytes Received By Job`."""
    if value.startswith("Usr"):
        return label.replace(" ", ""), value
    if sent := _BYTES.match(label):
        if sent[1] == "Total":
            return f"Total{sent[2]}Bytes", float(value)
        return f"{sent[2]}Bytes", float(value)
    return label.split()[0], literal(value)


def _resources(text: str) -> Iterator[tuple[str, object]]:
    """The table of usage, request and allocation. Cells may be empty, so a column is known by where it ends."""
    start = text.find("Partitionable Resources")
    if start < 0:
        return
    header, *rows = text[start:].split("\n")
    ends = [word.end() for word in re.finditer(r"\S+", header.partition(":")[2])][:3]
    if not ends:
        return
    for row in rows:
        label = _RESOURCE.match(row.lstrip())
        if not label:
            return
        cells = list(re.finditer(r"\S+", row.partition(":")[2]))
        names = (f"{label[1]}Usage", f"Request{label[1]}", label[1])
        for at, cell in enumerate(cells[:3]):
            if not _NUMBER.fullmatch(cell[0]):
                continue
            column = at
            if len(cells) < 3:
                distances = [abs(end - cell.end()) for end in ends]
                column = distances.index(min(distances))
            yield names[column], literal(cell[0])
