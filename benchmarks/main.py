"""Runs the benchmarks and prints each figure beside its peer's and its target."""

import argparse
import os
import shutil
import sys

import bench_actions
import bench_crowd
import bench_endurance
import bench_history
import bench_logs
import bench_machine
import bench_queue
import bench_remote

from support.pool import why_unavailable

BENCHMARKS = {
    "start": bench_machine.start,
    "busy": bench_machine.busy,
    "quiet": bench_machine.quiet,
    "crowd": bench_crowd.crowd,
    "map": bench_crowd.machine_map,
    "queue": bench_queue.queue,
    "since": bench_history.since,
    "tail": bench_logs.tail,
    "check-logs": bench_logs.check_logs,
    "recurring-jobs": bench_logs.recurring_jobs,
    "flood": bench_logs.flood,
    "hosts": bench_remote.hundred_hosts,
    "idle-host": bench_remote.idle_host,
    "rescue": bench_actions.rescue,
    "release": bench_actions.release,
    "week": bench_endurance.week,
    "churn": bench_endurance.churn,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)}; by default all")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if why := why_unavailable() or (None if shutil.which("lnav") else "lnav, a peer, is not installed"):
        parser.error(why)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {sys.version.split()[0]}\n")
    print("| Work | Ours | Peer | Ratio | Target | |\n|---|---|---|---|---|---|")
    missed = 0
    for name in names:
        for figure in BENCHMARKS[name]():
            print(figure.row(), flush=True)
            missed += not figure.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
