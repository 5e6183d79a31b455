"""Logs as people pass them on give the findings of the clean ones."""

import html
import quopri
import re

import pytest

from condortop.model.log import LogKind
from support.log_files import CASES, folded, glued, quoted, read, wrapped, write

INTRO = "Hi all,\n\nsince Monday our jobs fail, and I cannot see why. Logs below.\n\n"
OUTRO = "\n\nThanks,\nSam\n-- \nSam Smith, Research Computing\n"
MESSES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "quoted": quoted,
    "indented": lambda text: quoted(text, "    "),
    "wrapped-72": lambda text: wrapped(text, 72),
    "wrapped-60-quoted": lambda text: quoted(wrapped(text, 60), ">> "),
    "wrapped-in-words": lambda text: wrapped(text, 76, break_long_words=True, break_on_hyphens=True),
    "flowed": lambda text: wrapped(text, 72, drop_whitespace=False),
    "quoted-then-wrapped": lambda text: wrapped(quoted(text), 76),
    "terminal": lambda text: folded(text, 80),
    "glued": glued,
    "no-indents": lambda text: re.sub(r"(?m)^[ \t]+", "", text),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "wrapped-double-spaced": lambda text: wrapped(text, 72).replace("\n", "\n\n"),
    "entities": lambda text: html.escape(text, quote=False).replace('"', "&quot;"),
    "typographic": lambda text: re.sub(r'"([^"\n]*)"', "\u201c\\1\u201d", text).replace("n't", "n\u2019t"),
    "no-break-spaces": lambda text: re.sub(r"(?<=[a-z]) (?=[a-z])", "\xa0", text),
    "coloured": lambda text: re.sub(r"(?i)error|failed|denied", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", text),
    "glued-events": lambda text: text.replace("\n...\n", "\n... "),
    "prose": lambda text: INTRO + text + OUTRO,
    "quoted-printable": lambda text: (
        b"Subject: help\nContent-Transfer-Encoding: quoted-printable\n\n" + quopri.encodestring(text.encode())
    ),
}


def logs_of(case):
    return sorted(each for each in case.rglob("*") if each.is_file() and each.name != "expect.json")


def verdict(path):
    return sorted((each.kind, each.subject, each.count, each.since) for each in read(path).findings)


CLEAN = [case for case in CASES if not any(log.read_bytes().startswith(b">") for log in logs_of(case))]


@pytest.fixture(scope="module")
def clean_verdicts(tmp_path_factory):
    """What fresh copies of each case's logs give. The spoiled files are as new, so their years are guessed alike."""
    folder = tmp_path_factory.mktemp("clean")
    for case in CLEAN:
        for log in logs_of(case):
            write(folder / case.name / log.relative_to(case), log.read_bytes())
    return {case: verdict(folder / case.name) for case in CLEAN}


# What cannot be read back yet.
BEYOND_REPAIR = {
    ("utf-16-be", "healthy-schedd-expedited-rebuild"),  # without a byte order mark, chardet takes it for binary
    ("glued", "negotiator-internal-error"),
    ("glued", "scitoken-issuer-trailing-slash"),  # a time after a colon passes for part of the message
    ("wrapped-double-spaced", "procd-in-d-state-pasted"),  # a row of ps or top, in two paragraphs
    ("wrapped-double-spaced", "top-pasted-from-a-mail-archive"),
}


@pytest.mark.parametrize("mess", MESSES)
def test_each_file_spoiled(tmp_path, clean_verdicts, mess):
    differing = {}
    for case in CLEAN:
        if (mess, case.name) in BEYOND_REPAIR:
            continue
        for log in logs_of(case):
            write(tmp_path / case.name / log.relative_to(case), MESSES[mess](log.read_text()))
        clean, spoiled = clean_verdicts[case], verdict(tmp_path / case.name)
        if [each[:3] for each in clean] != [each[:3] for each in spoiled]:
            differing[case.name] = clean, spoiled
    assert not differing


@pytest.mark.parametrize("heading", ["", "\n", "\n{name}:\n\n", "==> {name} <==\n", "\nAnd the {name} says this:\n"])
@pytest.mark.parametrize("mess", ["crlf", "wrapped-60-quoted"])
def test_all_files_in_one_paste(tmp_path, clean_verdicts, heading, mess):
    differing = {}
    for case in CLEAN:
        text = "".join(heading.format(name=log.name) + log.read_text() for log in logs_of(case))
        pasted = write(tmp_path / case.name / "paste.txt", MESSES[mess](text))
        clean = {each[0] for each in clean_verdicts[case]}
        spoiled = {each[0] for each in verdict(pasted)}
        if clean != spoiled:
            differing[case.name] = clean, spoiled
    assert not differing


def test_records_keep_the_lines_and_offsets_of_the_paste(tmp_path):
    first, second = "3/9 10:04:07 slot1: State change: " + "many words " * 9 + "end", "3/9 10:04:08 Second"
    text = quoted(wrapped(f"StartLog:\n\n{first}\n{second}\n", 60))
    records = read(write(tmp_path / "paste.txt", text)).records
    assert [(each.source, each.kind, each.line) for each in records] == [
        ("paste.txt", LogKind.STARTD, n) for n in (3, 6)
    ]
    assert [text[each.offset :][:14] for each in records] == ["> 3/9 10:04:07", "> 3/9 10:04:08"]
    assert records[0].text == first.partition("slot1: ")[2]


def test_output_of_grep_names_hosts_and_logs(tmp_path):
    text = "exec1/StartLog:17:01/05/26 09:03:07 One\nexec2/StarterLog.slot2:01/05/26 09:03:08 Two\n"
    records = read(write(tmp_path / "found.txt", text)).records
    assert [(each.host, each.kind, each.slot, each.text) for each in records] == [
        ("exec1", LogKind.STARTD, None, "One"),
        ("exec2", LogKind.STARTER, "slot2", "Two"),
    ]


@pytest.mark.parametrize(
    ("prefix", "host"),
    [
        ("Mar  4 10:00:00 ep1.example.org condor_master[812]: ", "ep1.example.org"),
        ("2026-01-05T09:03:07+0100 ep1 start.sh[812]: ", "ep1"),
        ("2026-01-05T08:03:07.123456789Z ", None),
        ("2026-01-05T08:03:07.123456789Z stderr F ", None),
        ("submit-1  | ", "submit-1"),
        ("node01: ", "node01"),
    ],
)
def test_lines_that_another_program_carried(tmp_path, prefix, host):
    texts = ["The STARTD (pid 3) died due to signal 6", "restarting /usr/sbin/condor_startd in 10 seconds"]
    found = read(write(tmp_path / "out.txt", "".join(f"{prefix}01/05/26 09:03:07 {text}\n" for text in texts)))
    assert [(each.host, each.text) for each in found.records] == [(host, text) for text in texts]
    assert [each.kind for each in found.findings] == ["daemon-crash"]


@pytest.mark.parametrize("quotes", ["\u201c{}\u201d", "&quot;{}&quot;"])
def test_a_secret_in_other_quotes_is_masked(tmp_path, quotes):
    line = f"> 01/05/26 09:03:07 Environment has password = {quotes.format('open sesame')} for condor\n"
    (text,) = read(write(tmp_path / "paste.txt", line)).texts
    assert text == 'Environment has password = "***********" for condor'


def test_the_masters_mail():
    records = read(next(case for case in CASES if case.name == "schedd-crash-mail-windows")).records
    by_kind = {record.kind: record for record in records}
    assert by_kind.keys() == {LogKind.MAIL, LogKind.SCHEDD, LogKind.CORE}
    assert {(each.host, each.time) for each in by_kind.values()} == {("win2.example.org", records[-1].time)}
    assert "died due to exception" in by_kind[LogKind.MAIL].text
    assert "DestroyProc" in by_kind[LogKind.CORE].text


def test_core_report_has_a_record_a_crash_and_the_time_of_the_logs_beside_it(tmp_path):
    entry = "//=====\nException code: C0000005 ACCESS_VIOLATION\nFault address:  0040940D\n\nCall stack:\n{}+1E5\n\n"
    write(tmp_path / "core.STARTD.WIN32", entry.format("First") + entry.format("Second"))
    write(tmp_path / "StartLog", "04/18/11 11:20:05 Last words\n")
    records = read(tmp_path).records
    cores = [record.text for record in records if record.kind is LogKind.CORE]
    assert [(text.split("\n")[0], text.split("\n")[-1]) for text in cores] == [
        ("core.STARTD.WIN32", "First+1E5"),
        ("core.STARTD.WIN32", "Second+1E5"),
    ]
    assert len({record.time for record in records}) == 1


@pytest.mark.parametrize("line_end", ["\n", "\n\n"])
@pytest.mark.parametrize("width", range(50, 100, 7))
def test_a_claim_id_cut_by_wrapping_is_masked(tmp_path, width, line_end):
    key = "9f3c1be07a55d2c48e6b01fa77c3d9e2b4a6f8017c5e3d92"
    line = f'01/05/26 09:03:07 ClaimId (<192.0.2.11:9618>#1766640000#12#[Encryption="YES";]{key}) not found\n'
    paste = quoted(folded(line * 4, width).replace("\n", line_end))
    text = "".join(read(write(tmp_path / "paste.txt", paste)).texts)
    assert text.count("not found") == 4
    assert not any(key[at : at + 5] in text for at in range(len(key) - 4))
