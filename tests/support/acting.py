"""Helpers for the actions' tests. Run as a script on a pool's node, it plans and runs what has no command."""

import argparse
import asyncio
import dataclasses
import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from enum import Enum

RESCUE = "/var/lib/condortop/rescue"
EXECUTE = "/var/lib/condor/execute"
DIRECT = 'condor_status -direct "$(head -1 /var/log/condor/.startd_address)"'
ANSWER = "the answer is 42"


def job_attribute(pool, job, name):
    return pool.sh("head", f"condor_q -allusers {job} -af {name}")


def run_sleeper(pool, node="exec1", script="exec sleep 86400", lines=()):
    """A job that is running by the time this returns: its id and its starter's pid."""
    from .waiting import wait_until

    job = pool.submit(f"echo $PPID >starter.new; mv starter.new starter\n{script}\n", *lines, node=node)
    return job, wait_until(lambda: starter_of(pool, job, node), f"job {job} to start")


def starter_of(pool, job, node="exec1"):
    found = (
        f"grep -lx 'ClusterId = {job.partition('.')[0]}' {EXECUTE}/*/.job.ad | sed s/.job.ad/starter/ | xargs -r cat"
    )
    return int(pool.run(node, "sh", "-c", found).stdout.strip() or 0)


def state_of(pool, pid, node="exec1"):
    return pool.run(node, "ps", "-o", "state=", "-p", pid).stdout.strip()


def has_no_signal_pending(pool, pid, node="exec1"):
    """For a process that blocks or cannot take signals, a wrong one would show only here."""
    masks = pool.sh(node, f"awk '/^(Sig|Shd)Pnd/ {{print $2}}' /proc/{pid}/status").split()
    child_ended = 1 << 16
    return all(int(mask, 16) & ~child_ended == 0 for mask in masks)


def pretend_systemd(pool, node):
    """The nodes have no systemd, so a script and a made-up cgroup stand in for it, for one restart of the master."""
    master = min(pool.pids(node, "condor_master"))
    systemctl = f"""#!/bin/sh
        [ $1 = show ] && exec echo MainPID={master}
        kill -QUIT {master}; while kill -0 {master}; do sleep 0.2; done; condor_master </dev/null >/dev/null 2>&1"""
    pool.sh(node, "cat >/usr/bin/systemctl; chmod +x /usr/bin/systemctl", stdin=systemctl)
    pool.sh(node, f"echo 0::/system.slice/condor.service >/tmp/unit; mount --bind /tmp/unit /proc/{master}/cgroup")


def take_remedy(terminal, kind, in_plan, in_result):
    """Two keys from the opening screen."""
    terminal.shows(kind)
    terminal.press("r")
    terminal.shows("Run (y)", *in_plan)
    terminal.press("y")
    terminal.shows("Close", *in_result, timeout=120)


@contextmanager
def planned(pool, node, verb, *options, user="root"):
    """Yields the plan, and a function that runs it and gives the outcome; the test may change things between."""
    argv = pool.argv(node, sys.executable, "-I", __file__, verb, *options, user=user)
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:

        def run():
            driver.stdin.write("go\n")
            driver.stdin.flush()
            return json.loads(driver.stdout.readline())

        line = driver.stdout.readline()
        assert line, f"{shlex.join(argv)} made no plan"
        yield json.loads(line), run


def carried_out(pool, node, verb, *options, user="root"):
    with planned(pool, node, verb, *options, user=user) as (plan, run):
        assert plan["obstacle"] is None
        outcome = run()
    assert outcome["ending"] == "done", outcome
    return plan, outcome


def as_json(record):
    """A job's key is written as its id."""
    from condortop.model.job_key import JobKey

    def plain(value):
        if isinstance(value, JobKey):
            return value.id
        if dataclasses.is_dataclass(value):
            return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        if hasattr(value, "_asdict"):
            return plain(value._asdict())
        if isinstance(value, Enum):
            return value.name.lower()
        if isinstance(value, dict):
            return {str(key): plain(each) for key, each in value.items()}
        return [plain(each) for each in value] if isinstance(value, list | tuple | frozenset) else value

    return plain(record)


def intent_from(state, verb, host=None, pid=None, jobs=(), schedd="head.example.org", **fields):
    from condortop.model.intent import Intent
    from condortop.model.job_key import JobKey
    from condortop.model.verbs import Verb

    verb = Verb[verb.upper().replace("-", "_")]
    machine = state.machine(host) or state.machine(f"{host}.example.org") or state.machine(host or "localhost")
    host = machine.name if machine else host
    process = machine.processes[pid].key if pid else None
    if verb in (Verb.DRAIN, Verb.CANCEL_DRAIN):
        fields["hosts"] = tuple(fields.get("hosts") or [host])
    elif verb.on_jobs and fields.get("slot"):
        fields["hosts"] = (host,)
    return Intent(verb, host, process, jobs=JobKey.all_of(schedd, jobs), **fields)


async def _drive(options):
    from condortop.actions.planner import make_plan
    from condortop.actions.runner import Execution
    from condortop.engine.config.settings import Config
    from condortop.engine.engine import Engine
    from condortop.model.plan import Choices

    async with Engine(Config()) as engine:
        keys = [engine.open_local(), *map(engine.open_host, options.open)]
        await engine.until(lambda s: all(key in s.machines and s.machines[key].complete for key in keys), 60)
        fields = {name: vars(options)[name] for name in ("verb", "host", "pid", "daemon", "slot", "jobs", "hosts")}
        plan = await make_plan(engine, intent_from(engine.state, **fields), Choices(**options.choices))
        print(json.dumps(as_json(plan)), flush=True)
        if await asyncio.to_thread(os.read, 0, 3):
            print(json.dumps(as_json(await Execution(engine, plan, lambda _: None).run())), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("verb")
    parser.add_argument("--pid", type=int)
    parser.add_argument("--open", action="append", default=[])
    parser.add_argument("--jobs", "--job", nargs="+", default=[])
    parser.add_argument("--hosts", nargs="+", default=[])
    parser.add_argument("--choices", type=json.loads, default={})
    for name in ("host", "daemon", "slot"):
        parser.add_argument(f"--{name}")
    asyncio.run(_drive(parser.parse_args()))
