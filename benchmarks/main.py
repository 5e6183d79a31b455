"""Runs the benchmarks and prints each figure beside its peer's and its target."""

import argparse
import os
import shutil
import sys
import time
import traceback

import bench_actions
import bench_crowd
import bench_endurance
import bench_history
import bench_logs
import bench_machine
import bench_queue
import bench_remote
import bench_replay
import bench_varied
from figure import HEADER, table_row

from support.pool import why_unavailable

BENCHMARKS = {
    "start": bench_machine.start,
    "busy": bench_machine.busy,
    "quiet": bench_machine.quiet,
    "crowd": bench_crowd.crowd,
    "map": bench_crowd.machine_map,
    "queue": bench_queue.queue,
    "clusters": bench_queue.clusters,
    "since": bench_history.since,
    "tail": bench_logs.tail,
    "varied": bench_varied.varied,
    "check-logs": bench_logs.check_logs,
    "recurring-jobs": bench_logs.recurring_jobs,
    "flood": bench_logs.flood,
    "hosts": bench_remote.hundred_hosts,
    "node": bench_remote.full_node,
    "idle-host": bench_remote.idle_host,
    "step-back": bench_replay.step_back,
    "rescue": bench_actions.rescue,
    "deliver": bench_actions.deliver,
    "release": bench_actions.release,
}
# These take long, and run only when they are named.
SOAKS = {
    "week": bench_endurance.week,
    "churn": bench_endurance.churn,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    known = f"{', '.join(BENCHMARKS)}, which are the default; {', '.join(SOAKS)}, or `soak` for all of these"
    parser.add_argument("names", nargs="*", metavar="NAME", help=known)
    names = parser.parse_args().names or list(BENCHMARKS)
    if "soak" in names:
        names = [name for name in names if name != "soak"] + list(SOAKS)
    if unknown := set(names) - BENCHMARKS.keys() - SOAKS.keys():
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if why := why_unavailable():
        parser.error(why)
    if not shutil.which("lnav"):
        parser.error("lnav, a peer, is not installed")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {sys.version.split()[0]}\n")
    print(HEADER, flush=True)
    met = [_run(name) for name in names]
    return 0 if all(met) else 1


def _run(name: str) -> bool:
    """Prints one benchmark's rows, and returns whether all met their targets. A failure costs only its own rows."""
    began, label, met = time.monotonic(), f"`{name}`", True
    try:
        for figure in (BENCHMARKS | SOAKS)[name]():
            print(figure.row(label), flush=True)
            label = ""
            met = met and figure.met
    except Exception as error:
        traceback.print_exc()
        print(table_row(label, f"It failed with {type(error).__name__}", "", "", "", "", "no"), flush=True)
        met = False
    print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return met


if __name__ == "__main__":
    sys.exit(main())
