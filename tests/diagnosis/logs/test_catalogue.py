import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from condortop.diagnosis.facts.daemon_life.frames import top_frames
from condortop.diagnosis.facts.runs.run import JOB_AD, read_place
from condortop.diagnosis.messages.catalogue import MESSAGES, recognise
from condortop.diagnosis.messages.message import Says
from condortop.diagnosis.runner import Runner
from condortop.model.log import JobEvent, LogKind, LogRecord
from condortop.model.state import State
from condortop.model.tuning import Tuning


def record(text, kind, time=0.0, **more):
    return LogRecord("h", "log", kind, time, True, 1, 0, text, **more)


OWN_ENTRIES = [each for each in MESSAGES if each.says is not Says.KNOWN_CAUSE]  # test_causes.py has the others


@pytest.mark.parametrize("message", OWN_ENTRIES, ids=lambda message: message.literal)
def test_each_sample_is_taken_for_its_own_entry(message):
    found = recognise(record(message.sample, message.log or LogKind.SCHEDD))
    assert found and found[0] is message
    if not message.ambiguous:
        assert recognise(record(message.sample, LogKind.OTHER))[0] is message


@pytest.mark.parametrize("message", OWN_ENTRIES, ids=lambda message: message.literal)
def test_what_is_remembered_of_a_line_holds_for_its_like_with_other_digits(message):
    """Text that is not ASCII is always read afresh, by the patterns themselves."""
    kind = message.log or LogKind.SCHEDD
    for shift in range(10):
        digits = "0123456789"
        text = message.sample.translate(str.maketrans(digits, digits[shift:] + digits[:shift]))
        afresh = recognise(record(f"{text}\n\u00e9", kind))
        if afresh:
            afresh = afresh[0], {name: value.replace("\u00e9", "e") for name, value in afresh[1].items()}
        assert recognise(record(f"{text}\ne", kind)) == afresh


def test_every_meaning_has_a_wording():
    assert {message.says for message in MESSAGES} == set(Says)


@pytest.mark.parametrize(
    ("where", "place"),
    [
        ("slot1_1@ep1.example.org <192.0.2.1:9618?alias=other>", ("slot1_1", "ep1.example.org")),
        ("slot1@glidein_1000_2000@ep4", ("slot1", "ep4")),
        ("vm2@ep1", ("vm2", "ep1")),
        ("ep1.example.org <192.0.2.1:9618>", (None, "ep1.example.org")),
        ("<192.0.2.1:9618?addrs=192.0.2.1-9618&alias=ep1&noUDP>", (None, "ep1")),
        ("<192.0.2.1:32773>", (None, "192.0.2.1")),
        ("<[2001:db8::20]:9618>", (None, "[2001:db8::20]")),
        ("", (None, None)),
    ],
)
def test_places(where, place):
    assert read_place(where)[:2] == place


def test_frames_of_old_and_new_dumps():
    dump = "condor_startd(dprintf_dump_stack+0x56)[0x1]\ncondor_startd(_Z13sig_backtracei+0x1)[0x2]\n"
    dump += "/lib64/libc.so.6(abort+0x175)[0x3]\ncondor_startd(_ZN5Claim8starterPEv+0x9) [0x4]\nx(_Z4mainiPPc+0x1)[0x5]"
    assert top_frames(dump) == ["Claim::starterP", "main"]


_VALUES = st.one_of(st.none(), st.integers(), st.floats(), st.booleans(), st.text(max_size=20), st.just("²"))
_NAMES = "HoldReason HoldReasonCode Reason ReasonCode ExecuteHost StartdName ErrorMsg JobStatus ExitCode CompletionDate"
_ODD_LINES = st.builds(
    lambda message, cut, noise, kind, time, slot, job: record(
        message.sample[:cut] + noise + message.sample[cut + len(noise) :], kind or message.log or LogKind.STARTD, time,
        slot=slot, job=job,
    ),
    st.sampled_from(MESSAGES), st.integers(0, 200), st.text("09²٣ .@<\n", max_size=3),
    st.none() | st.sampled_from(LogKind), st.integers(0, 200), st.sampled_from([None, "slot1"]),
    st.sampled_from([None, "1.0"]),
)  # fmt: skip
_ODD_EVENTS = st.builds(
    lambda number, attributes, time: record("", LogKind.EVENTS, time, job="1.0", event=JobEvent(number, attributes)),
    st.sampled_from([JOB_AD, 1, 2, 4, 5, 7, 9, 12, 13, 21, 22, 23, 24, 99]),
    st.dictionaries(st.sampled_from(_NAMES.split()), _VALUES),
    st.integers(0, 200),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(_ODD_LINES | _ODD_EVENTS, min_size=15, max_size=60), st.booleans())
def test_damaged_lines_in_any_order_give_well_formed_findings(records, live):
    rules = Runner(Tuning(), live)
    rules.logs.feed(records * 3)
    findings = rules.judge(State(now=200)).findings
    assert len({finding.id for finding in findings}) == len(findings)
    assert all(finding.summary and finding.evidence and finding.count for finding in findings)
