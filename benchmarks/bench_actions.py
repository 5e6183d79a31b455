"""Actions that handle many files or jobs. Run as a script on a pool's node, it times one of them there."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from figure import Figure

FILES, JOBS = 6000, 10_000
ROUNDS = 5
EXECUTE = "/var/lib/condor/execute"
MAKE_FILES = f"""exec python3 -c '
import os, time
for number in range({FILES}):
    os.makedirs(str(number // 100), exist_ok=True)
    with open("%d/%d" % (number // 100, number), "wb") as file:
        file.write(os.urandom(2000))
open("ready", "w").close()
time.sleep(86400)'"""


def _medians(output: str) -> list[float]:
    rounds = [map(float, line.split()) for line in output.splitlines()]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def rescue() -> "Iterator[Figure]":
    from figure import Figure

    from support.pool import Pool
    from support.waiting import wait_until

    with Pool("bench") as pool:
        pool.submit(MAKE_FILES, "request_disk = 100000", node="exec1")
        wait_until(lambda: pool.sh("exec1", f"find {EXECUTE} -name ready"), "the job's files", 180)
        ours, peer = _medians(pool.sh("exec1", f"{sys.executable} -I {__file__} rescue"))
    yield Figure(f"Rescuing {FILES:,} small files, synced", ours, "s", 1.5, "cp -a and one sync", peer)


def deliver() -> "Iterator[Figure]":
    """The whole command, with its start, its SSH login, its plan and its checksums."""
    from cost import timed
    from figure import Figure

    from support.pool import CONDORTOP, Pool
    from support.waiting import wait_until

    def seconds(*command: object) -> float:
        pool.sh("head", "rm -rf /home/alice/out; sync -f /home/alice")
        taken = timed(pool.argv("head", *command))[0]
        assert pool.sh("head", "find /home/alice/out -type f -size +0 | wc -l") == str(FILES)
        return taken

    with Pool("bench") as pool:
        script = f"mkdir out; cd out; {MAKE_FILES}"
        job = pool.submit(script, "request_disk = 100000", "transfer_output_files = out", node="exec1")
        wait_until(lambda: pool.sh("exec1", f"find {EXECUTE} -name ready"), "the job's files", 180)
        [starter] = pool.pids("exec1", "condor_starter")
        pool.condortop("head", "kill", starter, "--host", "exec1", "--rescue-running", "--yes")
        [saved] = json.loads(pool.condortop("head", "rescues", "--json", "--host", "exec1").stdout)["rescues"]
        peer = f"ssh exec1 tar -C {saved['path']}/files -c out | tar -C /home/alice -x; sync -f /home/alice"
        runs = [(seconds(CONDORTOP, "deliver", job, "--yes"), seconds("sh", "-c", peer)) for _ in range(3)]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    yield Figure(f"`deliver` of {FILES:,} small files", ours, "s", 3, "`ssh`, `tar` and one `sync`", theirs)


def release() -> "Iterator[Figure]":
    from figure import Figure

    from support.pool import Pool

    with Pool("bench") as pool:
        pool.submit("true", "hold = true", "requirements = false", count=JOBS)
        planning, ours, peer = _medians(pool.sh("head", f"{sys.executable} -I {__file__} release"))
    yield Figure(f"Releasing {JOBS:,} jobs, verified", ours, "s", 2, "condor_release", peer)
    yield Figure("The same: making the plan, before consent", planning, "s", 2, "condor_release", peer)


def _seconds_of(script: str) -> float:
    began = time.monotonic()
    subprocess.run(script, shell=True, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


async def _time_here(what: str) -> None:
    """Ours is timed from consent to the outcome, with the probe's checks and the audit log."""
    from condortop.actions.offers import intent_for
    from condortop.actions.planner import make_plan
    from condortop.actions.runner import Execution
    from condortop.engine.config.settings import Config
    from condortop.engine.engine import Engine
    from condortop.model.intent import Intent
    from condortop.model.job_key import JobKey
    from condortop.model.plan import PlanEnding
    from condortop.model.process import Role
    from condortop.model.verbs import Verb

    async def timed(intent: Intent, words: str) -> tuple[float, float]:
        began = time.monotonic()
        plan = await make_plan(engine, intent)
        planned = time.monotonic()
        outcome = await Execution(engine, plan, lambda _: None).run()
        ended = time.monotonic()
        assert outcome.ending is PlanEnding.DONE, outcome
        assert words in outcome.text, outcome
        return planned - began, ended - planned

    async with Engine(Config()) as engine:
        key = engine.open_local()
        await engine.until(lambda state: key in state.machines and state.machines[key].complete, 60)
        machine = engine.state.machines[key]
        for number in range(ROUNDS):
            if what == "rescue":
                starter = next(each for each in machine.processes.values() if each.role is Role.STARTER)
                os.sync()
                _, ours = await timed(intent_for(Verb.RESCUE, machine, starter), "Saved in")
                os.sync()
                print(ours, _seconds_of(f"cp -a {EXECUTE}/dir_{starter.pid} /var/lib/copy{number}; sync"))
            else:
                intent = Intent(Verb.RELEASE, jobs=JobKey.all_of(machine.name, (f"1.{proc}" for proc in range(JOBS))))
                planning, ours = await timed(intent, f"{JOBS:,} jobs were released")
                _seconds_of("condor_hold 1; sleep 5; condor_q 1 -totals")  # the schedd does part of its work later
                print(planning, ours, _seconds_of("condor_release 1"))
                _seconds_of("sleep 5; condor_hold 1; sleep 5; condor_q 1 -totals")


if __name__ == "__main__":
    asyncio.run(_time_here(sys.argv[1]))
