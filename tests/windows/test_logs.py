"""Logs with Windows' line ends, named by a pattern, and rotated while they are read."""

import json
import subprocess

from support.windows import WINE

# It also holds the log open through the first rotation, which a follower does only for moments.
FOLLOW = r"""
import json, time
from condortop.probe.logs.files import Log
from condortop.probe.logs.follower import Follower
log = Log("SchedLog", "SCHEDD", r"C:\condor/log/SchedLog")
held, follower, text = log.open(), Follower.from_end(log), ""
for last in ("line 100", "line 200"):
    print("following", flush=True)
    while last not in text:
        chunk = follower.poll()
        text += chunk["text"] if chunk else ""
        time.sleep(0.1)
    held.close()
print(json.dumps(text))
"""


def test_a_pattern_is_expanded(node):
    node.script("fault", "schedd-crash")
    assert b"\r\n" in (node.condor / "log" / "MasterLog").read_bytes()
    code, report = node.check("--logs", r"C:\condor\log\*Log")
    assert (code, [each["kind"] for each in report["findings"]]) == (2, ["daemon-crash"])
    done = node.run("condortop", "check", "--logs", r"C:\condor\log\*.none")
    assert r"Cannot read C:\condor\log\*.none" in done.stderr


def test_a_log_that_is_open_can_be_rotated_and_no_line_is_lost(node):
    argv = [WINE, "on", "python", "-c", FOLLOW]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as reader:
        for _ in range(2):
            assert reader.stdout.readline().strip() == b"following"
            node.script("order", "SCHEDD", "rotate")
        text = json.loads(reader.stdout.read())
    assert not (node.condor / "log" / "hindered").exists()
    assert "Numbered line 150" in node.log("SchedLog.old")
    assert [int(line.split()[-1]) for line in text.splitlines()] == list(range(1, 201))
