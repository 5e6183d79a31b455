import time
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from msgspec import structs

from condortop.model.log import LogKind
from condortop.model.text import iso_time
from condortop.sources.parsing.dialect import infer_time_format
from condortop.sources.parsing.kinds import kind_of_name
from condortop.sources.parsing.parser import LONGEST_LINE, LogParser
from condortop.sources.parsing.stamps import Clock
from condortop.sources.parsing.writing import written
from support.log_files import captured, parse

quick = settings(max_examples=60, deadline=None, database=None)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp()


def times(records):
    return [iso_time(record.time, record.zoned) for record in records]


@pytest.mark.parametrize(
    ("stamp", "when", "zoned"),
    [
        ("1/5 09:03:07", "2026-01-05T09:03:07", False),
        ("01/05 09:03:07", "2026-01-05T09:03:07", False),
        ("01/05/26 09:03:07", "2026-01-05T09:03:07", False),
        ("01/05/26 09:03:07.250", "2026-01-05T09:03:07.250", False),
        ("1767603787", "2026-01-05T09:03:07", True),
        ("1767603787.250", "2026-01-05T09:03:07.250", True),
        ("2026-01-05T10:03:07+01:00", "2026-01-05T09:03:07", True),
        ("2026-01-05T05:33:07-0330", "2026-01-05T09:03:07", True),
    ],
)
def test_stamps(stamp, when, zoned):
    (record,) = parse(f"{stamp} Hello\n", reference=at("2026-06-01"))
    assert (record.time, record.zoned, record.text) == (at(when), zoned, "Hello")


@pytest.mark.parametrize(
    ("prefix", "pid", "slot", "job"),
    [
        ("(fd:7) (pid:42) (tid:3) (cid:9) (bt:1a2b:5) (D_ALWAYS:2) ", 42, None, None),
        ("(pid:42) (D_ALWAYS|D_FAILURE) ", 42, None, None),
        ("(D_ALWAYS)|D_FAILURE ", None, None, None),
        ("(12.0) (4711): ", 4711, None, "12.0"),
        ("(12.0) (4711):", 4711, None, "12.0"),
        ("(?.?) (4711): ", 4711, None, None),
        ("(pid:4720) (12.0) (4711>4720): ", 4711, None, "12.0"),
        ("slot1_3: ", None, "slot1_3", None),
        ("(D_ALWAYS) slot1_3[17.0]: ", None, "slot1_3", "17.0"),
        ("vm2: ", None, "vm2", None),
        ("node7 condor_startd[99]: ", 99, None, None),
    ],
)
def test_prefixes(prefix, pid, slot, job):
    (record,) = parse(f"01/05/26 09:03:07 {prefix}Hello (1): there\n")
    assert (record.pid, record.slot, record.job, record.text) == (pid, slot, job, "Hello (1): there")


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y/%m/%d %H:%M:%S", "%d/%m/%y %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"),
        *("%b %d %H:%M:%S", "%a %b %e %H:%M:%S %Y", "%a, %d %b %Y %H:%M:%S", "[%d/%b/%Y:%H:%M:%S]", "%y-%m-%d %T"),
        *("%Y%m%dT%H%M%S", "%Y%m%d %H:%M:%S", "%H:%M:%S %m/%d/%y", "%F_%T", "%m/%d/%y %I:%M:%S %p", "%d/%m %T"),
        *("%B %d, %Y %H:%M:%S", "%Y-%j %H:%M:%S", "%m-%d %T", "%Y-%m-%d %H:%M:%S CET", "%a %b %d %T CEST %Y"),
    ],
)
def test_custom_format_whether_given_or_inferred(pattern):
    moments = [at("2026-03-11T09:03:07") + step * 30011 for step in range(12)]
    log = "".join(f"{time.strftime(pattern, time.gmtime(each))} (pid:7) Line\n" for each in moments)
    for time_format in (f'"{pattern} "', infer_time_format(log.encode())):
        records = parse(log, time_format=time_format, reference=at("2026-06-01"))
        assert [(each.time, each.pid, each.text) for each in records] == [(each, 7, "Line") for each in moments]


def test_time_alone_takes_the_files_date():
    log = b"23:59:58 One\n00:00:03 Two\n"
    records = parse(log, time_format=infer_time_format(log), reference=at("2026-06-01T00:01:00"))
    assert times(records) == ["2026-05-31T23:59:58", "2026-06-01T00:00:03"]


def test_turn_of_the_year_and_leap_day():
    assert times(parse("12/31 23:59:59 a\n1/1 00:00:01 b\n", reference=at("2026-01-02"))) == [
        "2025-12-31T23:59:59",
        "2026-01-01T00:00:01",
    ]
    assert times(parse("2/29 10:00:00 a\n", reference=at("2026-06-01"))) == ["2024-02-29T10:00:00"]


def test_the_hour_that_comes_twice_stays_in_order():
    walls = ["00:50", "01:10", "01:50", "01:10", "01:50", "02:10"]
    records = parse("".join(f"11/02/25 {wall}:00 x\n" for wall in walls), zone=ZoneInfo("America/Chicago"))
    assert [each[11:16] for each in times(records)] == ["05:50", "06:10", "06:50", "07:10", "07:50", "08:10"]


def test_the_skipped_hour_takes_no_time():
    first, second = parse("03/09/25 01:59:59 a\n03/09/25 03:00:00 b\n", zone=ZoneInfo("America/Chicago"))
    assert second.time - first.time == 1


def test_time_of_one_line():
    clock = Clock()
    assert clock.time_of("01/05/26 09:03:07 x") == clock.time_of(b"005 (001.000.000) 2026-01-05 09:03:07 Job")
    assert clock.time_of("\tCode 1") is clock.time_of("13/45/26 09:03:07 x") is None


def test_stack_dump_is_a_record_with_the_time_of_a_line_that_was_skipped():
    log = (
        "07/29/24 21:49:44 (pid:4101) Negotiating\n"
        "Caught signal 11: si_code=1\nStack dump for process 4101 at timestamp 1 (1 frames)\nlibc.so(main+0x1)[0x7f]\n"
        "07/29/24 21:50:00 (pid:4200) Back\n"
    )
    dump, last = parse(log, "SchedLog", interest=frozenset([b"nothing"]))
    assert (times([dump]), dump.line, dump.pid, dump.text.count("\n")) == (["2024-07-29T21:49:44"], 2, 4101, 2)
    assert last.text == "Back"


@pytest.mark.parametrize(
    ("line", "texts"),
    [
        ("3/9 10:04:07 failed.3/9 10:04:07 Next", ["failed.", "Next"]),
        ("3/9 10:04:07 errno = 1113/9 10:04:08 Next", ["errno = 111", "Next"]),
        ("3/9 10:04:07 ID: 41.03/9 10:04:08 Next", ["ID: 41.0", "Next"]),
        ("12/25/25 10:04:07 status 012/25/25 10:04:08 Next", ["status 0", "Next"]),
        ("12/25/25 10:04:07 one 12/25/25 10:04:07 two", ["one", "two"]),
        ("1766657047 done.1766657047 Next", ["done.", "Next"]),
        ("8/17 11:16:43 ** Log last touched 8/17 11:16:43 here", None),
        ("12/25/25 10:04:07 lease ends at 12/25/25 10:44:07 or so", None),
        ("1766657047 id=1766657047 x 1766657047 y", None),
    ],
)
def test_glued_lines(line, texts):
    assert [record.text for record in parse(line)] == (texts or [line.split(" ", 2 if "/" in line else 1)[-1]])


def test_crlf_zeros_and_broken_bytes():
    log = b"\0\0\00001/05/26 09:03:07 Jos\xe9\r\n01/05/26 09:03:08 Jos\xc3\xa9 \xff\r\n"
    log += b"01/05/26 09:03:09 cut\0\0\0\00001/05/26 09:09:09 back"
    records = parse(log)
    assert [record.text for record in records] == ["Jos\\xe9", "José \\xff", "cut", "back"]
    assert all(log[record.offset :].startswith(b"01/05") for record in records)


def test_flush_gives_whole_lines_and_whole_events_only():
    parser = LogParser("StartLog")
    assert parser.feed(b"01/05/26 09:03:07 one\n01/05/26 09:03:08 tw") == []
    assert [each.text for each in parser.flush()] == ["one"]
    assert [(each.text, each.line) for each in parser.feed(b"o\n") + parser.flush()] == [("two", 2)]
    parser = LogParser("job.log")
    assert parser.feed(b"012 (001.000.000) 01/05 09:03:07 Job was held.\n") + parser.flush() == []
    (held,) = parser.feed(b"\tWhy not\n...\n")
    assert held.event.attributes["HoldReason"] == "Why not"


def test_endless_line_is_cut_and_offsets_go_on():
    parser = LogParser("StartLog")
    records = parser.feed(b"01/05/26 09:03:07 ")
    for _ in range(10):
        records += parser.feed(b"x" * (LONGEST_LINE // 8))
    records += parser.feed(b"\n01/05/26 09:03:08 next\n") + parser.finish()
    assert [(each.line, each.offset) for each in records] == [(1, 0), (2, 19 + LONGEST_LINE // 8 * 10)]
    assert len(records[0].text) <= 64 << 10


def test_secrets_are_masked_also_in_a_line_of_a_known_shape():
    lines = "".join(f"2/3 08:04:41 Capability of match: <192.0.2.32:3>#441002731{n}\n" for n in range(3))
    for interest in (None, frozenset([b"Capab"]), frozenset()):
        assert {each.text[-11:] for each in parse(lines, interest=interest)} == {"#" + "*" * 10}


@pytest.mark.parametrize(
    "name",
    [
        *("exec1/MasterLog", "exec1/StartLog", "exec1/StarterLog.slot1_1", "head/SchedLog", "head/ShadowLog"),
        *("head/CollectorLog", "head/NegotiatorLog", "head/SharedPortLog", "head/ProcLog", "head/t.dag.dagman.out"),
    ],
)
def test_kind_from_content_is_that_from_the_name(name):
    assert {record.kind for record in parse(captured(f"faults/{name}"), "unnamed")} == {kind_of_name(name)}


def test_names():
    names = ["StartLog.old", "SchedLog.20260105T090307", "node2-startlog.txt", "core.SCHEDD.WIN32", "job.log"]
    assert list(map(kind_of_name, names)) == [LogKind.STARTD, LogKind.SCHEDD, LogKind.STARTD, LogKind.CORE, None]


SCHED_LOG = captured("faults/head/SchedLog")[-9000:].partition(b"\n")[2]
SAMPLES = {"SchedLog": SCHED_LOG, "job.log": captured("faults/head/d.log"), "x.log": captured("faults/head/x.log")}


@seed(1)
@quick
@given(st.sampled_from(sorted(SAMPLES)), st.lists(st.integers(1, 900), min_size=1, max_size=9))
def test_cuts_between_feeds_change_nothing(name, sizes):
    data, parser, records, done = SAMPLES[name], LogParser(name), [], 0
    for size in (sizes * len(data))[: len(data)]:
        if done < len(data):
            records += parser.feed(data[done : done + size])
            done += size
    assert records + parser.finish() == parse(data, name)


@seed(2)
@quick
@given(st.lists(st.tuples(st.integers(0, len(SCHED_LOG) - 20), st.integers(2, 16)), max_size=5))
def test_interest_loses_no_record_that_holds_a_literal(places):
    literals = frozenset(SCHED_LOG[start : start + length].strip().split(b"\n")[0] or b"x" for start, length in places)
    everything, kept = parse(SCHED_LOG), parse(SCHED_LOG, interest=literals)
    assert set(kept) <= set(everything)
    assert {each for each in everything if any(word.decode() in each.text for word in literals)} <= set(kept)
    assert kept[-1] == everything[-1]


@seed(3)
@settings(quick, max_examples=200)
@given(st.sampled_from(sorted(SAMPLES)), st.lists(st.tuples(st.integers(0, 3000), st.binary(max_size=6)), max_size=25))
def test_damage_never_raises_and_offsets_stay_true(name, wounds):
    data = bytearray(SAMPLES[name][:3000])
    for start, junk in wounds:
        data[start : start + 3] = junk
    for record in parse(bytes(data), name):
        assert record.line == data.count(b"\n", 0, record.offset) + 1
        assert record.event is None or record.event.attributes["EventTypeNumber"] == record.event.number


@pytest.mark.parametrize("name", ["head/SchedLog", "head/ShadowLog", "exec1/StartLog", "head/job.log", "head/x.log"])
@pytest.mark.parametrize("zone", [None, ZoneInfo("Asia/Kolkata")])
def test_written_records_are_read_back_the_same(name, zone):
    def essence(records):
        return [structs.replace(each, line=0, offset=0, time=int(each.time)) for each in records]

    records = parse(captured(f"faults/{name}"), name, zone=zone)
    assert essence(parse("".join(map(written, records)), name)) == essence(records)


def test_lines_that_differ_only_in_digits_keep_their_own_prefixes():
    lines = [
        "12/25/26 10:00:01 (pid:11) slot1_2[7.0]: said",
        "12/25/26 10:00:02 (pid:98) slot3_4[6.5]: said",
        "12/25/26 10:00:03 (pid:98) slot3_a[6.5]: said",
        "12/25/26 10:00:04 (12.3) (456): said",
        "12/25/26 10:00:05 (98.7) (654): said",
    ]
    records = parse("\n".join(lines), "StartLog")
    assert [(each.time % 60, each.pid, each.slot, each.job, each.text) for each in records] == [
        (1, 11, "slot1_2", "7.0", "said"),
        (2, 98, "slot3_4", "6.5", "said"),
        (3, 98, None, None, "slot3_a[6.5]: said"),
        (4, 456, None, "12.3", "said"),
        (5, 654, None, "98.7", "said"),
    ]
