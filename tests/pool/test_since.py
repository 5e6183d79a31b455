"""What happened since, on a real pool of each version."""

import json

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until


def test_fates_crashes_and_actions_reach_the_mail_and_the_screen(new_pool, version):
    with new_pool(version=version) as pool:
        pool.submit("true", "batch_name = good", node="exec1", count=2)
        pool.submit("exit 3", "batch_name = bad", node="exec1")
        long = pool.submit("exec sleep 86400", "batch_name = long", node="exec1")

        def is_true_of_long(condition):
            return pool.sh("head", f"condor_q {long} -af '{condition}'") == "true"

        wait_until(lambda: is_true_of_long("NumJobStarts == 1 || JobCurrentStartExecutingDate > 0"), "a run", 120)
        pool.sh("exec2", "kill -SEGV $(pidof condor_startd)")
        pool.sh("head", f"condor_vacate_job -fast {long}")
        wait_until(lambda: is_true_of_long("NumShadowStarts == 2 && JobStatus == 2"), "a second run", 120)
        assert pool.condortop("head", "hold", long, "--yes").returncode == 0

        def told():
            report = json.loads(pool.condortop("head", "since", "1h", "--json").stdout)
            counts = [report["jobs"][fate] for fate in ("completed", "failed", "held", "evicted")]
            crashes = [(each["host"], each["daemon"]) for each in report["crashes"]]
            return counts, crashes, [each["outcome"] for each in report["actions"]], report["blind_spots"]

        wait_until(lambda: told() == ([2, 1, 1, 1], [("exec2.example.org", "STARTD")], ["done"], []), told, 120)
        mail = pool.condortop("head", "since", "24h")
        assert mail.returncode == 0 and "Jobs: 2 completed, 1 failed, 1 held, 1 evicted." in mail.stdout
        from_a_node = pool.condortop("exec1", "since", "24h", user="bob")
        assert "Jobs: 2 completed, 1 failed, 1 held, 1 evicted." in from_a_node.stdout

        with Terminal(pool.argv("head", CONDORTOP), 80, 24) as terminal:
            terminal.shows("exec1")
            terminal.press("H")
            terminal.shows("2 completed, 1 failed")
            terminal.press("3", "/", "b", "a", "d", "Enter", "Enter")
            terminal.shows("Jobs of batch bad", "exit 3")
            terminal.press("Enter")
            terminal.shows("Why job 2.0?", "exec1")
