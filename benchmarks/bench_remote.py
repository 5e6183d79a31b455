"""Machines over SSH."""

import statistics
import time
from collections.abc import Iterator

from cost import timed
from figure import Figure
from screen import Screen, announced

from support.pool import CONDORTOP, Pool

HOSTS = [f"name{number}" for number in range(100)]
WATCH_SECONDS = 15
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
