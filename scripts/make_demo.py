"""Remakes the recording behind `condortop --demo` on the real test pool, in about ten minutes. Needs root.

The story is told, and recorded, on the head node by demo_story.py.
"""

import contextlib
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from condortop.engine.replay.attach import DEMO
from condortop.sources.recording.reader import RecordingReader
from condortop.sources.recording.writer import RecordingWriter

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.pool import Pool  # noqa: E402
from support.waiting import wait_until  # noqa: E402

SIMULATE = """cat >model.py <<END
import itertools, random, time
grid = b"x" * (150 << 20)
for step in itertools.count(1):
    until = time.process_time() + random.uniform(0.3, 0.9)
    while time.process_time() < until:
        pass
    print("step %d: residual %.4f" % (step, 1 / step), flush=True)
    time.sleep(0.8)
END
python3 model.py"""
ALIGN = """echo "reading reference"; echo "warning: index is older than its data" >&2
head -c 300000 /dev/urandom >reads.bam
exec sleep 86400"""
FIT = """echo "converged after 412 iterations"
echo "mass = 125.09 +- 0.24" >result.txt
until [ -e /tmp/finish ]; do sleep 0.5; done"""
TRAIN = 'echo "epoch 1"; exec sleep 86400'
NODES = 200  # beside exec1 and exec2
WALLED, WALLED_ADDRESS = "node042", "192.0.2.56"
REPLIES_LAST = 45.0  # seconds; the player takes a reply to hold for a minute


def submit(pool, user, name, script, node, memory, *lines, count=1):
    pool.sh("head", f"cat >{name}; chmod +x {name}", user, f"#!/bin/sh\n{script}\n")
    description = [
        f"executable = {name}",
        f"batch_name = {name.removesuffix('.sh')}",
        "log = $(Cluster).log",
        "output = $(Cluster).$(Process).out",
        "error = $(Cluster).$(Process).err",
        "should_transfer_files = yes",
        f"request_memory = {memory}",
        "request_disk = 4096",
        f'requirements = Machine == "{node}.example.org"' if node else "",
        *lines,
        f"queue {count}\n",
    ]
    return pool.sh("head", "condor_submit -terse", user, "\n".join(description)).split()[0]


@contextlib.contextmanager
def many_nodes(pool):
    names = "".join(f"192.0.2.{14 + at} node{at:03}.example.org node{at:03}\n" for at in range(1, NODES + 1))
    for node in ("head", "exec2"):
        pool.sh(node, "cat >>/etc/hosts", stdin=names)
    with subprocess.Popen([ROOT / "scripts" / "demo_nodes.sh", str(NODES)], env=pool.env) as nodes:
        try:
            listed = "condor_status -af Machine | grep -c ^node || true"
            wait_until(lambda: pool.sh("head", listed) == str(NODES), "the nodes", timeout=600, pause=3)
            yield
        finally:
            nodes.kill()


def fill_the_nodes(pool):
    """A firewall shuts one off, to which jobs go on being matched. Most of the others get work."""
    pool.sh("head", f"ip rule add to {WALLED_ADDRESS} ipproto tcp dport 9619 unreachable")
    submit(pool, "bob", "calibrate.sh", TRAIN, WALLED, 1024, count=3)
    wait_until(lambda: pool.run("head", "grep", "REQUEST_CLAIM", "/var/log/condor/SchedLog").stdout, "a failed claim")
    elsewhere = f'requirements = Rack isnt undefined && Machine != "{WALLED}.example.org"'
    for user, name, cpus, count in (("alice", "genomes.sh", 32, 80), ("bob", "climate.sh", 24, 40)):
        submit(pool, user, name, TRAIN, None, cpus * 3072, f"request_cpus = {cpus}", elsewhere, count=count)
    busy = "condor_status -af Activity | grep -c Busy || true"
    wait_until(lambda: int(pool.sh("head", busy)) >= 125, "the jobs to run", timeout=400, pause=3)
    pool.configure("head", "NEGOTIATOR_INTERVAL = 10")


def prepare(pool):
    """Healthy work, and the ids of the job whose starter will stick and of the one that will be evicted."""
    for node in ("exec1", "exec2"):
        pool.script("fault", "spinnable", node)
    pool.configure("exec1", "MOUNT_UNDER_SCRATCH =")  # so that the job sees /tmp/finish
    pool.configure(
        "exec2",
        "PREEMPT = TARGET.RequestMemory > 2048 && TotalJobRunTime > 2",
        "WANT_VACATE = false",
        "POLLING_INTERVAL = 1",
    )
    pool.configure("head", "LICENSE_LIMIT = 1", "PERIODIC_EXPR_INTERVAL = 2", "NEGOTIATOR_UPDATE_INTERVAL = 20")
    fail_a_dag(pool)
    submit(pool, "alice", "simulate.sh", SIMULATE, "exec1", 256, count=2)
    stuck = submit(pool, "alice", "fit.sh", FIT, "exec1", 512)
    submit(pool, "bob", "align.sh", ALIGN, "exec1", 2048, "request_cpus = 5")
    submit(pool, "bob", "render.sh", ALIGN, "exec2", 1024, "concurrency_limits = license", count=4)
    wait_until(lambda: pool.sh("head", "condor_status -af Activity").count("Busy") == 5, "five running jobs")
    submit(pool, "bob", "sweep.sh", TRAIN, "exec1", 256, count=24)  # waits, since exec1 is full
    submit(pool, "alice", "assemble.sh", TRAIN, "exec1", 64000, count=5)  # fits no machine
    allowance = ("periodic_hold = true", 'periodic_hold_reason = "over the weekly allowance"')
    submit(pool, "alice", "scan.sh", TRAIN, "exec1", 256, *allowance, count=90)
    evicted = submit(pool, "bob", "train.sh", TRAIN, "exec2", 4096, "hold = true")
    wait_until(lambda: pool.sh("head", "condor_q -allusers -af JobStatus").count("5") == 91, "the holds")
    return stuck, evicted


def fail_a_dag(pool):
    step = '#!/bin/sh\n[ $1 != align ] || { echo "no reference genome" >&2; exit 3; }\n'
    node = "universe = local\nexecutable = step.sh\narguments = $(JOB)\nerror = $(JOB).err\nqueue\n"
    jobs = "".join(f"JOB {name} step.sub\n" for name in ("fetch", "align", "plot"))
    order = "PARENT fetch CHILD align\nPARENT align CHILD plot\n"
    for name, text in (("step.sh", step), ("step.sub", node), ("flow.dag", jobs + order)):
        pool.sh("head", f"cat >{name}", "alice", text)
    pool.sh("head", "chmod +x step.sh; condor_submit_dag -batch-name flow.dag flow.dag", "alice")
    wait_until(lambda: pool.run("head", "test", "-e", "/home/alice/flow.dag.rescue001").returncode == 0, timeout=120)


def rewrite(raw, opens_at, path):
    """Without replies that only repeat a recent one."""
    reader = RecordingReader(str(raw))
    writer = RecordingWriter(str(path), **{**reader.header, "opens_at": opens_at, "opens_on": "map"})
    latest = {}
    for frame in reader.frames():
        replies = []
        for reply in frame.replies:
            question = json.dumps(reply[:3], sort_keys=True)
            time, result = latest.get(question, (0, None))
            if result != reply.result or frame.time - time > REPLIES_LAST:
                latest[question] = frame.time, reply.result
                replies.append(reply)
        writer.write(frame._replace(replies=tuple(replies)))
    writer.close()
    assert not (writer.failure or reader.damage)


def main():
    with tempfile.TemporaryDirectory() as folder, Pool("demo") as pool:
        raw, final = Path(folder, "raw.ctr"), Path(folder, "demo.ctr")
        story = pool.argv("head", sys.executable, ROOT / "scripts" / "demo_story.py", "/tmp/raw.ctr", *prepare(pool))
        with many_nodes(pool):
            fill_the_nodes(pool)
            opens_at = float(subprocess.check_output(story))
        raw.write_bytes(subprocess.check_output(pool.argv("head", "cat", "/tmp/raw.ctr")))
        rewrite(raw, opens_at, final)
        text = gzip.decompress(final.read_bytes())
        for path in (ROOT, sys.base_prefix, "/var/tmp/condor-pool"):
            assert str(path).encode() not in text, f"the recording holds {path}"
        DEMO.write_bytes(gzip.compress(text, 9, mtime=0))
    print(f"{DEMO}: {DEMO.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
