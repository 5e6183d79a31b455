"""Kinds of job that run twice on the real pool: HTCondor delivers one twin, and condortop the other."""

import json
import re
import shlex
from typing import NamedTuple

from .waiting import wait_until

HTCONDOR, CONDORTOP = SIDES = ("by-htcondor", "by-condortop")
MEETING = "/srv/twins"  # outside the sandboxes, which must hold nothing but what the job has made
# A job names its starter, and waits. In a later run it goes straight through.
PAUSE = f"echo $PPID >{MEETING}/$1.$_CONDOR_PROCNO.starter; until [ -e {MEETING}/go ]; do sleep 1; done"
FIRST_RUN = f"mkdir {MEETING}/$1.ran 2>/dev/null"
FLUSH = "sleep 8"  # a healthy starter drops what is still in its pipes when the job exits
TREE = "mkdir -p d/e/empty; echo f >d/f; echo g >d/e/g; echo top >top"


class Kind(NamedTuple):
    work: str = ""  # before its starter blocks
    lines: str = ""  # of its submit file, with | between them
    setup: str = ""  # in its folder
    then: str = ""  # after its starter has blocked
    meanwhile: str = ""  # in its folder, while it runs
    only_copies: tuple = ()  # what HTCondor would have deleted, so that deleting the rescue takes --discard
    lost_by_htcondor: tuple = ()  # it means to send these, and some versions fail to; condortop must deliver them
    options: str = ""  # of condor_submit
    nodes: int = 1
    since: int = 23


EVICT = f"if {FIRST_RUN}; then echo changed >data; echo half >half; touch {MEETING}/$1.evict; exec sleep 600; fi"
KINDS = {
    "plain": Kind("echo r >result; : >empty; echo x >.hidden; echo y >'a b'; echo z >run; chmod 750 run"),
    "nothing": Kind(lines="output = /dev/null | error = /dev/null"),
    "one-file-for-both-streams": Kind(lines="error = out"),
    "streams-in-a-folder": Kind(lines="output = logs/o | error = logs/e", setup="mkdir logs"),
    "folders-are-not-sent": Kind(TREE, only_copies=("d/e/g", "d/f")),
    "listed": Kind(TREE, "transfer_output_files = d/e, d/f", only_copies=("top",)),
    "listed-contents": Kind(TREE, "transfer_output_files = d/, top"),
    "listed-twice": Kind(TREE, "transfer_output_files = d/f, d, top"),
    "listed-with-paths": Kind(TREE, "transfer_output_files = d/e/g, d/f, top | preserve_relative_paths = true"),
    "listed-none": Kind("echo r >result", 'transfer_output_files = ""', only_copies=("result",)),
    "listed-and-missing": Kind("echo r >result", "transfer_output_files = result, absent"),
    "remapped": Kind(
        "echo a >a; echo b >b; echo c >c",
        'transfer_output_remaps = "a = sub/x; b = $ENV(PWD)/sub/y; c = /dev/null"',
        "mkdir sub",
        only_copies=("c",),
    ),
    "output-directory": Kind(
        "echo a >a; echo b >b", 'output_directory = res | transfer_output_remaps = "b=c"', since=25
    ),
    "older-output": Kind("echo new >result", setup="echo old >result; echo old >out"),
    "through-a-link": Kind("echo new >result", setup="mkdir far; echo old >far/r; ln -s far/r result"),
    "inputs": Kind(
        "cat in/a deep/b c >all",
        "transfer_input_files = in, far/deep, flat/ | input = far/stdin",
        "mkdir -p in far/deep flat; echo a >in/a; echo b >far/deep/b; echo c >flat/c; echo s >far/stdin",
    ),
    "inputs-with-paths": Kind(
        "cat far/a >all",
        "transfer_input_files = far/a | preserve_relative_paths = true",
        "mkdir far; echo a >far/a",
    ),
    "input-changed": Kind("sleep 1; echo b >>data", "transfer_input_files = data", "echo a >data"),
    "input-touched": Kind("sleep 1; touch data", "transfer_input_files = far/data", "mkdir far; echo a >far/data"),
    "input-untarred": Kind(
        "tar xf new.tar",
        "transfer_input_files = data, new.tar",
        # With the time and the size of the input, HTCondor would take the new file for that.
        "echo new >data; touch -d yesterday data; [ -e ../new.tar ] || tar cf ../new.tar data; "
        "cp ../new.tar .; echo old >data",
    ),
    "input-edited-by-its-owner": Kind(
        "cp data copy", "transfer_input_files = data", "echo a >data", meanwhile="echo next >data"
    ),
    "input-changed-before-an-eviction": Kind(
        EVICT,
        "transfer_input_files = data | when_to_transfer_output = on_exit_or_evict",
        "echo a >data",
        lost_by_htcondor=(("data", "changed\n"), ("half", "half\n")),
    ),
    "input-from-a-url": Kind("cp hostname copy", "transfer_input_files = file:///etc/hostname"),
    "executable-changed": Kind("cp $0 new; echo >>new; mv new $0", only_copies=("job.sh",)),
    "checkpointed": Kind(
        "[ -e state ] || { echo 1 >state; exit 85; }; echo r >result",
        "checkpoint_exit_code = 85 | transfer_checkpoint_files = state",
    ),
    "dollar-dollar": Kind(
        "echo r >r.LINUX",
        'output = o.$$(OpSys) | transfer_output_files = r.$$(OpSys) | transfer_output_remaps = "r.LINUX = s.$$([6*7])"',
    ),
    "links": Kind(
        "mkdir d; echo f >d/f; echo g >d/g; ln -s $PWD/d/f absolute; ln -s d/../d/g dotted; ln -s absolute chained; "
        "ln -s /etc/debian_version outside; ln -s d folder; ln -s /etc elsewhere"
    ),
    "links-in-a-listed-folder": Kind(
        "mkdir d; echo t >top; ln -s ../top d/up; ln -s $PWD/top d/absolute", "transfer_output_files = d"
    ),
    "streamed": Kind(
        lines="stream_output = true | stream_error = true", then=f"echo out; seq 9000; echo late >&2; {FLUSH}"
    ),
    "streamed-error": Kind(lines="stream_error = true", then=f"echo err >&2; {FLUSH}"),
    "failed": Kind("echo r >result", then="exit 3"),
    "killed": Kind("echo r >result", then="kill -TERM $$"),
    "only-on-success": Kind(
        "echo r >result",
        "when_to_transfer_output = on_success | success_exit_code = 0 | max_retries = 0",
        then="exit 3",
        only_copies=("result",),
        lost_by_htcondor=(("out", "out\n"), ("err", "err\n")),
    ),
    "its-own-success-code": Kind("echo r >result", "success_exit_code = 3 | max_retries = 1", then="exit 3"),
    "one-name-twice": Kind(
        "mkdir a b; echo a >a/x; echo b >b/x", "transfer_output_files = a/x, b/x", only_copies=("a/x",)
    ),
    "remapped-folder": Kind(TREE, 'transfer_output_files = d, top | transfer_output_remaps = "d = other"'),
    "remapped-stream": Kind(lines='transfer_output_remaps = "out = moved"'),
    "absolute-streams": Kind(lines="output = $ENV(PWD)/o | error = $ENV(PWD)/e"),
    "streamed-to-one-file": Kind(
        lines="error = out | stream_output = true | stream_error = true", then=f"echo more; {FLUSH}"
    ),
    "listed-input": Kind("", "transfer_input_files = far/a | transfer_output_files = a", "mkdir far; echo a >far/a"),
    "input-deleted": Kind("rm data", "transfer_input_files = data", "echo a >data"),
    "input-folder-changed": Kind(
        "echo b >d/a", "transfer_input_files = d", "mkdir d; echo a >d/a", only_copies=("d/a",)
    ),
    "fifo-and-socket": Kind("echo r >result; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"s\")'"),
    "odd-names": Kind("for name in -x 'a,b' 'é' '*' 'c=d;e' _condor_own; do echo x >./\"$name\"; done"),
    "dangling-link": Kind("echo r >result; ln -s nowhere link"),
    "own-initialdir": Kind("echo r >result", "initialdir = run | log = ../job.log", "mkdir run"),
    "old-and-read-only": Kind("echo r >old; touch -d 2001-01-01 old; echo r >kept; chmod 400 kept; ln old hard"),
    "released-by-policy": Kind("echo r >result", "periodic_release = true"),
    "left-in-the-queue": Kind("echo r >result", "leave_in_queue = true"),
    "retried-until": Kind("echo r >result", "max_retries = 3 | retry_until = 7", then="exit 7"),
    "whole-sandbox": Kind(TREE, "transfer_output_files = ./"),
    "in-tmp": Kind("echo t >/tmp/scratch; echo r >result", only_copies=("tmp/scratch",)),
    "input-through-a-link": Kind("cp data copy", "transfer_input_files = data", "echo a >real; ln -s real data"),
    "input-of-the-same-size": Kind(
        "cp -p data was; echo b >data; touch -r was data; rm was",
        "transfer_input_files = data",
        "echo a >data",
        lost_by_htcondor=(("data", "b\n"),),
    ),
    "streams-not-sent": Kind("echo r >result", "transfer_output = false | transfer_error = false"),
    "writes-its-output-itself": Kind("echo own >out", only_copies=("_condor_stdout",)),
    "remapped-to-a-new-folder": Kind("echo a >a", 'transfer_output_remaps = "a = new/deep/x"'),
    "another-account": Kind("echo r >result", "run_as_owner = false"),
    "retried": Kind(
        f"{FIRST_RUN} && status=3; echo $status >result",
        "max_retries = 2",
        then="exit $status",
        only_copies=("result",),
    ),
    "out-of-retries": Kind("echo r >result", "max_retries = 1", then="exit 3"),
    "held-on-exit": Kind("echo r >result", 'on_exit_hold = ExitCode != 0 | on_exit_hold_reason = "bad"', then="exit 3"),
    "spooled": Kind(
        "echo a >a; echo b >b", 'output = sub/o | transfer_output_remaps = "a = sub/x"', "mkdir sub", options="-spool"
    ),
    "parallel": Kind(
        "echo r >result.$_CONDOR_PROCNO",
        "universe = parallel | machine_count = 2 | output = o.$(Node) | error = e.$(Node) "
        '| +ParallelShutdownPolicy = "WAIT_FOR_ALL"',
        nodes=2,
    ),
}
_SNAPSHOT = """
import hashlib, json, os
found = {}
for folder, folders, files in os.walk("."):
    for path in (os.path.join(folder, name)[2:] for name in folders + files):
        if os.path.islink(path):
            found[path] = "a link to " + os.readlink(path)
        elif os.path.isdir(path):
            found[path] = "a folder"
        else:
            data = open(path, "rb").read()
            shown = data.decode() if len(data) < 80 else hashlib.sha256(data).hexdigest()
            found[path] = [shown, os.stat(path).st_uid, os.access(path, os.X_OK)]
print(json.dumps(found))
"""


def prepare(pool):
    settings = ["NUM_CPUS = 200", "MEMORY = 20000", "STARTD_ATTRS = $(STARTD_ATTRS) DedicatedScheduler"]
    settings.append('DedicatedScheduler = "DedicatedScheduler@head.example.org"')
    pool.sh(
        "exec1", f"cat >/etc/condor/config.d/80-twins; install -d -m 777 {MEETING}", stdin="\n".join(settings) + "\n"
    )
    pool.fault("spinnable")


def submit(pool, kinds):
    """Returns each job's id by its kind and side."""
    script = ["set -e"]
    for name, kind in kinds.items():
        program = f"#!/bin/sh\necho out; echo err >&2\n{kind.work}\n{PAUSE}\n{kind.then}\n"
        for side in SIDES:
            description = [
                *("executable = job.sh", f"arguments = {name}.{side}", "output = out", "error = err", "log = job.log"),
                *("should_transfer_files = yes", "request_memory = 64", "request_disk = 2048"),
                'requirements = Machine == "exec1.example.org"',
                *(line.strip() for line in kind.lines.split(" | ")),
                "queue",
            ]
            script += [
                f"mkdir -p ~/{name}/{side}; cd ~/{name}/{side}",
                f"printf %s {shlex.quote(program)} >job.sh; chmod +x job.sh",
                kind.setup,
                f"printf '%s\\n' {shlex.join(description)} >../{side}.sub",
                f"echo {name} {side} $(condor_submit -terse {kind.options} ../{side}.sub)",
            ]
    answers = [line.split() for line in pool.sh("head", "sh", "alice", "\n".join(script)).splitlines()]
    return {(name, side): job for name, side, job, *_ in answers}


def await_starters(pool, kinds, jobs):
    """Returns the pids of each job's starters, once all jobs wait."""
    evicted = set()

    def all_wait():
        for name, side in re.findall(r"(\S+)\.(\S+)\.evict", pool.sh("exec1", f"ls {MEETING}")):
            if (name, side) not in evicted:
                pool.sh("head", f"condor_vacate_job {jobs[name, side]}")
                evicted.add((name, side))
        starters.clear()
        listed = pool.run("exec1", "sh", "-c", f"cd {MEETING}; grep -H . *.starter").stdout
        for name, side, pid in re.findall(r"(?m)^([\w-]+)\.([\w-]+)\.\d*\.starter:(\d+)$", listed):
            starters.setdefault((name, side), []).append(int(pid))
        return not missing()

    def missing():
        return [job for job in jobs if len(starters.get(job, ())) < kinds[job[0]].nodes]

    starters = {}
    wait_until(all_wait, lambda: f"{missing()} to start:\n{pool.sh('head', 'condor_q -allusers -hold')}", 300, pause=1)
    return starters


def endings(pool):
    """By job id, for the jobs that are completed or held."""
    columns = "JobStatus ExitBySignal ExitCode ExitSignal NumJobCompletions HoldReasonCode HoldReason"
    settled = "-constraint 'JobStatus == 4 || JobStatus == 5'"
    listed = pool.sh("head", f"condor_q -allusers {settled} -af:jt {columns}; condor_history -af:jt {columns}")
    rows = [line.split("\t") for line in listed.splitlines()]
    return {row[0].strip(): dict(zip(columns.split(), row[1:], strict=True)) for row in rows}


def folder_of(pool, name, side):
    return json.loads(pool.sh("head", f"cd {name}/{side}; python3 -", "alice", _SNAPSHOT))
