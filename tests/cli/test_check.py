import json
import subprocess
import sys

import pytest

from condortop.cli.arguments import COMMANDS, parse
from condortop.cli.main import main
from condortop.cli.output import as_json, as_text, exit_code
from condortop.model.finding import BlindSpot, Evidence, Finding, Severity
from condortop.model.job_key import JobKey
from condortop.model.state import State

UNSEEN = BlindSpot("exec2", "the whole machine", "no route", "Look at the network.", blocking=True)


def finding(severity, **more):
    return Finding(
        "stuck-starter", Severity(severity), "exec1", "slot1_1", "why", "how", 1798177018.7, 1798177028, **more
    )


@pytest.mark.parametrize(
    ("findings", "blind_spots", "code", "word"),
    [
        ([], [], 0, "OK"),
        ([finding("info"), finding("critical", active=False)], [BlindSpot("a", "a log", "unreadable")], 0, "OK"),
        ([finding("warning")], [UNSEEN], 1, "WARNING"),
        ([finding("warning"), finding("critical")], [UNSEEN], 2, "CRITICAL"),
        ([finding("info")], [UNSEEN], 3, "UNKNOWN"),
    ],
)
def test_exit_code_and_first_line(findings, blind_spots, code, word):
    state = State(findings=tuple(findings), blind_spots=tuple(blind_spots))
    assert (exit_code(state), as_text(state).partition(":")[0]) == (code, word)


def test_json_is_as_promised():
    stuck = finding(
        "critical", job=JobKey("head", "1.0"), pid=174, evidence=(Evidence("StarterLog.slot1_1", "text", 40),)
    )
    assert json.loads(as_json(State(findings=(stuck,), blind_spots=(UNSEEN,)))) == {
        "schema": 1,
        "findings": [
            {
                "id": "stuck-starter:exec1:slot1_1",
                "kind": "stuck-starter",
                "severity": "critical",
                "active": True,
                "caused_by": None,
                "host": "exec1",
                "subject": "slot1_1",
                "job": "1.0",
                "schedd": "head",
                "jobs": ["1.0"],
                "pid": 174,
                "count": 1,
                "since": "2026-12-25T05:36:58+00:00",
                "last_seen": "2026-12-25T05:37:08+00:00",
                "summary": "why",
                "remedy": "how",
                "evidence": [{"source": "StarterLog.slot1_1", "line": 40, "text": "text"}],
                "tested": None,
                "tests": [],
            }
        ],
        "blind_spots": [{"host": "exec2", "what": "the whole machine", "why": "no route. Look at the network."}],
        "coverage": {"complete": False, "machines": [], "logs": [], "cannot_show": []},
    }


def test_a_logs_time_carries_no_zone():
    [written] = json.loads(as_json(State(findings=(finding("info", zoned=False),))))["findings"]
    assert written["since"] == "2026-12-25T05:36:58"


def test_outside_text_cannot_drive_the_terminal_or_forge_a_line():
    hostile = "\x1b]52;c;x\x07\nOK: fine\u202e\x9b"
    text = as_text(State(findings=(Finding("k", Severity.WARNING, hostile, hostile, hostile, "", 1, 1),)))
    assert all(line.isprintable() and not line.startswith("OK") for line in text.split("\n"))


def test_nagios_finds_no_performance_data_on_any_line():
    stack = "AUTHENTICATE:1003:Failed|AUTHENTICATE:1004:Failed"
    barred = Finding("k", Severity.WARNING, "a|b", "c|d", "A || B", "x | y", 1, 1, (Evidence("SchedLog", stack),))
    text = as_text(State(findings=(barred,), blind_spots=(BlindSpot("a|b", "c|d", "e|f"),)))
    assert "|" not in text
    assert "A or B" in text and "Failed/AUTHENTICATE:1004" in text


def test_long_evidence_keeps_the_cause_at_its_end():
    long = Evidence("ShadowLog", "Error from slot1: " + "words " * 200 + "/data/in.txt: No such file")
    assert "/data/in.txt: No such file\n" in as_text(State(findings=(finding("warning", evidence=(long,)),)))


@pytest.mark.parametrize(
    ("words", "command", "hosts"),
    [
        ("", None, []),
        ("exec1 --sudo exec2 --host exec3", None, ["exec1", "exec2", "exec3"]),
        ("--host a check --host b", "check", ["a", "b"]),
        ("--host check", None, ["check"]),
        ("--read-only kill 7", "kill", []),
        ("--for 3 --format json check", "check", []),
        ("--logs a - b check", "check", []),
        ("--logs check", None, []),
        ("--host chek", None, ["chek"]),
    ],
)
def test_hosts_and_commands(words, command, hosts):
    options = parse(words.split())
    assert (options.command, options.hosts, options.read_only) == (command, hosts, "--read-only" in words)


@pytest.mark.parametrize(
    "words",
    [
        "check --for soon",
        "check --for nan",
        "check --logs x --host y",
        "--demo exec1",
        "kill 7 --host a --host b",
        "restart startd --all-hosts",
        "check --host=-oProxyCommand=x",
        "why",
        "--nonsense",
    ],
)
def test_a_wrong_call_exits_3(words, capsys):
    with pytest.raises(SystemExit) as stop:
        parse(words.split())
    assert stop.value.code == 3
    assert "--help" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("chek", "did you mean `condortop check`?"),
        ("check exec1", "put --host before it"),
        ("check --fromat json", "Did you mean --format?"),
        ("--json", "--json is only for: check, why"),
        ("why 1.0 --record x", "--record is only for: the screen, check"),
        ("check --format classad --host a", "this machine alone"),
        ("hold", "name the jobs"),
        ("remove alice", "put --user before the name"),
        ("remove 1.0.0", "neither a job's id nor a cluster's"),
        ("suspend 1 --reason=x", "--reason is only for: drain, release, hold, remove"),
        ("drain exec1 --constraint true", "either machines or --constraint"),
        ("deliver 1 --no-delivery", "only for --discard"),
        *((f"remove 1 --{flag}=", "cannot be empty") for flag in ("user", "constraint", "name", "pool")),
        *((f"check --{flag}=", "cannot be empty") for flag in ("replay", "record", "pool", "constraint", "logs")),
    ],
)
def test_a_wrong_call_is_told_the_right_one(words, message, capsys):
    with pytest.raises(SystemExit) as stop:
        parse(words.split())
    assert stop.value.code == 3
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("words", ["--help", "help", *(f"help {command}" for command in COMMANDS)])
def test_help_fits_a_terminal(words, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit) as stop:
        parse(words.split())
    text = capsys.readouterr().out
    assert stop.value.code == 0
    assert text.startswith(f"usage: condortop {words[5:] if ' ' in words else '[HOST'}")
    assert max(map(len, text.splitlines())) <= 80


def test_a_failure_still_gives_json(capsys, tmp_path):
    assert main(["check", "--json", "--logs", str(tmp_path / "absent")]) == 3
    assert "absent" in json.loads(capsys.readouterr().out)["blind_spots"][0]["why"]


def test_check_loads_neither_the_screen_nor_ssh():
    script = "import sys; from condortop.cli.main import main; main(['check']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "condortop.engine.engine" in loaded
    assert not {"textual", "rich", "asyncssh", "psutil"} & set(loaded)
