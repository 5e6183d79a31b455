import json
from pathlib import Path

from condortop.cli.main import main

LOOP = Path(__file__).parents[1] / "cases" / "eviction-loop-6.6"


def why(capsys, *args):
    code = main(["why", *map(str, args)])
    return code, capsys.readouterr()


def test_json_has_the_promised_shape(capsys):
    code, printed = why(capsys, "7312", "--logs", LOOP, "--json")
    story = json.loads(printed.out)
    assert (code, story["schema"], story["job"]) == (0, 1, "7312.0")
    assert list(story) == ["schema", "job", "schedd", "summary", "attempts", "timeline", "blind_spots"]
    assert [list(each) for each in story["attempts"]] == [["host", "started", "ended", "outcome", "cause"]] * 6
    assert story["attempts"][0]["started"].endswith("-02-03T08:02:02"), "a log's time has no zone"
    assert {tuple(each) for each in story["timeline"]} == {("time", "host", "source", "line", "text")}


def test_text_has_a_bar_an_attempt_and_no_capability(capsys):
    text = why(capsys, "7312.0", "--logs", LOOP)[1].out
    bars = [line.count("▇") for line in text.splitlines() if "▇" in line]
    assert len(bars) == 6 and bars == sorted(bars) and bars[0] < bars[-1]
    assert "evicted by the submit side" in text
    assert "44100" not in text


def test_text_on_a_terminal_is_wrapped_and_keeps_its_attempts(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    _title, _timeline, attempts, verdict = why(capsys, "7312.0", "--logs", LOOP)[1].out.split("\n\n", 3)
    assert sum("▇" in line for line in attempts.splitlines()) == 6
    assert max(map(len, verdict.splitlines())) <= 80


def test_a_hold_reason_cannot_act_on_the_terminal_or_leak_a_claim(capsys, tmp_path):
    reason = "\x1b]0;title\x07 [bold] <192.0.2.1:9618>#1700000000#5#" + "5ec4e7" * 8
    event = f"012 (005.000.000) 2026-01-05 10:00:00 Job was held.\n\t{reason}\n\tCode 3 Subcode 0\n...\n"
    (tmp_path / "job.log").write_text(event)
    for form in ([], ["--json"]):
        text = why(capsys, "5.0", "--logs", tmp_path, *form)[1].out
        assert "[bold]" in text and "\x1b" not in text and "5ec4e7" not in text


def test_an_unknown_job_exits_3_and_still_prints_json(capsys):
    code, printed = why(capsys, "1.0", "--logs", LOOP, "--json")
    assert (code, json.loads(printed.out)["attempts"]) == (3, [])
    assert "Nothing is known of job 1.0" in printed.err


def test_input_without_records_exits_3(capsys, tmp_path):
    (tmp_path / "notes.txt").write_text("job 1.0 is slow\n")
    code, printed = why(capsys, "1.0", "--logs", tmp_path)
    assert (code, printed.out) == (3, "")
