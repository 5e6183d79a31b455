"""Machines over SSH."""

import os
import statistics
import time
from collections.abc import Iterator

from cost import timed
from figure import Figure
from screen import Screen, announced

from support.pool import CONDORTOP, Pool
from support.waiting import wait_until

HOSTS = [f"name{number}" for number in range(100)]
WATCH_SECONDS = 15
NODE_JOBS = 60
ALL_PS = f"for host in {' '.join(HOSTS)}; do ssh $host ps >/dev/null 2>&1 & done; wait"


def hundred_hosts() -> Iterator[Figure]:
    with Pool("bench") as pool:
        aliases = "".join(f"Host {host}\n  HostName exec{at % 2 + 1}\n" for at, host in enumerate(HOSTS))
        pool.sh("head", "cat >~/.ssh/config", stdin=aliases)
        for node in ("exec1", "exec2"):  # or sshd would turn a third of the peer's connections away
            pool.sh(node, "echo MaxStartups 200 >/etc/ssh/sshd_config.d/many.conf; kill -HUP $(cat /run/sshd.pid)")
        runs, lost = [], 0
        for _ in range(3):
            began = time.monotonic()
            _, report = pool.check("head", "--for", WATCH_SECONDS, *(f"--host={host}" for host in HOSTS))
            beyond = time.monotonic() - began - WATCH_SECONDS
            runs.append((beyond, timed(pool.argv("head", "sh", "-c", ALL_PS))[0]))
            lost += sum(spot["what"] == "the whole machine" for spot in report["blind_spots"])
    ours, peer = map(statistics.median, zip(*runs, strict=True))
    yield Figure("check on 100 SSH hosts, beyond the watching time", ours, "s", 2.5, "100 × ssh HOST ps", peer)
    yield Figure("The same: hosts lost", lost, "hosts", 0)


def full_node() -> Iterator[Figure]:
    """What the node pays: sshd's session, the probe and its tools."""

    def node_seconds(*command: object) -> float:
        before = _cpu_of_ended_sessions(pool)
        done = pool.run("head", *command)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        return _cpu_of_ended_sessions(pool) - before

    with Pool("bench") as pool:
        fill_node(pool)
        ten_times = "for round in $(seq 10); do ssh exec1 ps || exit 2; done"  # one is shorter than the clock's tick
        runs = [
            (node_seconds(CONDORTOP, "check", "--host", "exec1"), node_seconds("sh", "-c", ten_times) / 10)
            for _ in range(3)
        ]
    ours, peer = map(statistics.median, zip(*runs, strict=True))
    yield Figure(f"A node's CPU for a `check` of its {NODE_JOBS} jobs", ours, "s", 6, "`ssh HOST ps`", peer)


def fill_node(pool: Pool) -> None:
    pool.configure("exec1", f"NUM_CPUS = {NODE_JOBS}", "UPDATE_INTERVAL = 300")
    pool.sh("exec1", "condor_restart -fast -startd")
    size = "condor_status exec1.example.org -af TotalCpus"
    wait_until(lambda: pool.sh("head", size).startswith(str(NODE_JOBS)), "the larger node")
    pool.submit("exec sleep 86400", node="exec1", count=NODE_JOBS)
    wait_until(lambda: pool.run("exec1", "pgrep", "-cu", "alice").stdout == f"{NODE_JOBS}\n", "its jobs", 300)


def _cpu_of_ended_sessions(pool: Pool) -> float:
    """A probe that outlives its session is reaped by the node's first process, and the rest by sshd."""
    wait_until(lambda: not pool.run("exec1", "pgrep", "sshd-session|python").stdout, "the end of the sessions")
    ticks = pool.sh("exec1", "cut -d' ' -f16,17 /proc/$(cat /run/sshd.pid)/stat /proc/1/stat").split()
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def idle_host() -> Iterator[Figure]:
    def carried() -> int:
        """Both ways, with SSH's own overhead."""
        sockets = pool.sh("head", "ss -tin 'dport = :22'").split()
        return sum(
            int(word.partition(":")[2]) for word in sockets if word.startswith(("bytes_sent:", "bytes_received:"))
        )

    with Pool("bench") as pool:
        pool.submit("exec sleep 86400", node="exec1", count=8)
        with Screen(pool.argv("head", *announced(CONDORTOP, "exec1"))) as screen:
            screen.printed(b"slot1_8")
            time.sleep(15)
            before, began = carried(), time.monotonic()
            time.sleep(60)
            rate = (carried() - before) / (time.monotonic() - began)
    assert before > 0
    yield Figure("An idle remote host", rate / 1000, "kB/s", 2)
