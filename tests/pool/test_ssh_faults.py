"""What happens when the link between head and a node is cut."""

import subprocess

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until


def test_a_partition_blinds_one_host_and_an_open_screen_recovers(pool):
    with Terminal(pool.argv("head", CONDORTOP, "exec1", "exec2")) as terminal:
        terminal.shows("exec1.example.org", "Unclaimed")
        pool.fault("partition")
        assert "Unclaimed" in terminal.shows("stopped answering"), "the last data stays"
        pool.sh("exec1", "echo \"$(date '+%m/%d/%y %T') written while cut off\" >>/var/log/condor/StartLog")
        pool.sh("exec2", "kill -STOP $(pgrep -x condor_startd)")

        code, report = pool.check("head", "--host", "exec1", "--host", "exec2")
        assert code == 2
        assert ("hung-daemon", "exec2.example.org") in {(each["kind"], each["host"]) for each in report["findings"]}
        assert any(spot["host"] == "exec1" and "exec1" in spot["why"] for spot in report["blind_spots"])

        subprocess.run(["ip", "-n", f"{pool.name}-switch", "link", "set", "to-exec1", "master", "bridge0"], check=True)
        assert terminal.shows("written while cut off").count("written while cut off") == 1
        wait_until(
            lambda: "No route" not in terminal.screen() and "No answer" not in terminal.screen(), terminal.screen
        )
