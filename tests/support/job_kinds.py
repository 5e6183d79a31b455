"""Jobs of many kinds, side by side on exec1 of the real pool, most of them ended with their results undelivered."""

import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from .waiting import wait_until

APPTAINER = Path("/var/tmp/condortop-apptainer")
SHELL = "#!/bin/sh\n"
BLOCK = 41  # the signal on which a starter of `fault spinnable` hangs

# A job names its kind in its sandbox, and ends once `finish` is there.
WORK = """echo "the result of $1" >result.$1
echo $1 >$_CONDOR_SCRATCH_DIR/kind.new; mv $_CONDOR_SCRATCH_DIR/kind.new $_CONDOR_SCRATCH_DIR/kind
until [ -e $_CONDOR_SCRATCH_DIR/finish ]; do sleep 1; done
"""
MAIN_THREAD_EXITS = (
    "exec python3 -c 'import ctypes, threading, time; threading.Thread(target=time.sleep, args=[9e4]).start(); "
    "ctypes.CDLL(None).pthread_exit(0)'"
)
# HTCondor's own gives up after 30 s without progress.
HUNG_PLUGIN = """[ "$1" = -classad ] || { sleep 86400; exit 1; }
printf '%s\\n' 'MultipleFileSupport = true' 'PluginType = "FileTransfer"' 'SupportedMethods = "hung"'
"""
GLIDEIN = """mkdir log execute lock tokens; install -m 600 token tokens
echo $1 >kind
env -i PATH=/usr/bin HERE=$PWD CONDOR_CONFIG=$PWD/glidein.conf /usr/sbin/condor_master -f
"""
GLIDEIN_CONFIG = """
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = $ENV(HERE)
LOCK = $(LOCAL_DIR)/lock
RUN = $(LOCAL_DIR)/lock
SEC_TOKEN_DIRECTORY = $(LOCAL_DIR)/tokens
DAEMON_LIST = MASTER STARTD
USE_SHARED_PORT = false
MASTER_NAME = glidein_$(PID)
STARTD_NAME = glidein_$(PID)
NUM_CPUS = 2
MEMORY = 512
IsGlidein = true
STARTD_ATTRS = IsGlidein
START = Owner == "bob"
STARTD_ENVIRONMENT = "LD_PRELOAD=/usr/local/lib/spin.so"
MachineMaxVacateTime = 3
KILLING_TIMEOUT = 3
"""
# An earlier glidein that was killed stays in the collector.
IN_GLIDEIN = "requirements = IsGlidein && DaemonStartTime >= $(SUBMIT_TIME)"


class Kind(NamedTuple):
    lines: tuple = ()  # of its submit file
    script: str = WORK
    owner: str = "alice"
    ends: bool = True
    starter_hangs: bool = True
    then: str = ""  # what its starter runs, and waits for, once it has ended


KINDS = {
    "plain": Kind(),
    "checkpointing": Kind(
        ("checkpoint_exit_code = 85", "transfer_checkpoint_files = state"),
        "[ -e state ] || { echo 1 >state; exit 85; }\n" + WORK,
    ),
    "pre-and-post": Kind(
        ('+PreCmd = "pre.sh"', '+PostCmd = "post.sh"', "transfer_input_files = pre.sh, post.sh"),
        starter_hangs=False,
        then="post.sh",
    ),
    "plug-in": Kind(
        (
            "transfer_output_files = result.plug-in",
            'transfer_output_remaps = "result.plug-in = hung://nowhere/result"',
        ),
        starter_hangs=False,
        then="hung_plugin.*upload",
    ),
    "container": Kind(('+InImage = "/srv/image"',)),
    "other-account": Kind(("run_as_owner = false",)),
    "shared-files": Kind(("should_transfer_files = no", "executable = /usr/local/bin/work", "output = /dev/null")),
    "in-glidein": Kind((IN_GLIDEIN,), owner="bob"),
    "last-in-glidein": Kind((IN_GLIDEIN,), owner="bob"),
    "glidein": Kind(
        ("transfer_input_files = token, glidein.conf", "request_cpus = 2", "request_disk = 100000"),
        GLIDEIN,
        ends=False,
        starter_hangs=False,
    ),
    "running": Kind(ends=False, starter_hangs=False),
    "threads-run-on": Kind(script="echo $1 >kind; " + MAIN_THREAD_EXITS, ends=False, starter_hangs=False),
}


class Job(NamedTuple):
    kind: str
    id: str
    starter: int
    sandbox: str


def prepare(pool):
    """Once for a pool that binds APPTAINER. HTCondor's own timers are short, so that it deletes sandboxes soon."""
    settings = [
        "NUM_CPUS = 24",
        "MachineMaxVacateTime = 3",
        "KILLING_TIMEOUT = 3",
        "STARTER_ALLOW_JOB_PRE_AND_POST_CMD = true",
        "FILETRANSFER_PLUGINS = /usr/local/bin/hung_plugin",
        "FILESYSTEM_DOMAIN = head.example.org",
        f"SINGULARITY = {APPTAINER}/bin/apptainer",
        "SINGULARITY_IS_SETUID = false",
        "SINGULARITY_RUN_TEST_BEFORE_JOB = false",
        "SINGULARITY_JOB = TARGET.InImage =!= undefined",
        "SINGULARITY_IMAGE_EXPR = TARGET.InImage",
    ]
    pool.sh("exec1", "cat >/etc/condor/config.d/80-kinds", stdin="\n".join(settings) + "\n")
    pool.sh(
        "exec1",
        """mkdir -p /srv/image/etc; cd /srv/image; mkdir -p dev proc sys tmp var/tmp var/lib/condor/execute
        programs="/bin/sh /bin/sleep /bin/mv"
        cp -L --parents $programs $(ldd $programs | grep -o '/lib[^ ]*' | sort -u) .""",
    )
    for node in ("head", "exec1"):
        pool.sh(node, "cat >/usr/local/bin/work; chmod 755 /usr/local/bin/work", stdin=SHELL + WORK)
    pool.sh("exec1", "cd /usr/local/bin; cat >hung_plugin; chmod 755 hung_plugin", stdin=SHELL + HUNG_PLUGIN)
    pool.fault("spinnable")
    pool.sh("head", "cat >token", "alice", pool.sh("head", "condor_token_create -identity condor@example.org") + "\n")
    pool.sh(
        "head",
        """cat /etc/condor/config.d/10-pool - | grep -v ^NETWORK_INTERFACE >glidein.conf
        printf '#!/bin/sh\\n' >pre.sh; printf '#!/bin/sh\\nsleep 86400\\n' >post.sh; chmod +x pre.sh post.sh""",
        "alice",
        GLIDEIN_CONFIG,
    )


def submit(pool, name, kind, node="exec1", schedd=()):
    description = [
        f"executable = {name}.sh",
        f"arguments = {name}",
        f"output = {name}.out",
        "should_transfer_files = yes",
        "request_memory = 64",
        "request_disk = 1024",
        f'requirements = Machine == "{node}.example.org" && IsGlidein =!= true',
        *kind.lines,
        "queue",
    ]
    write = f"printf %s {shlex.quote(SHELL + kind.script)} >{name}.sh; chmod +x {name}.sh"
    answer = pool.sh("head", f"{write}; condor_submit -terse {' '.join(schedd)}", kind.owner, "\n".join(description))
    return answer.split()[0]


def sandboxes(pool, node="exec1"):
    """By kind: the starter and the folder."""
    found = pool.run(node, "sh", "-c", "find /var/lib/condor /var/spool/condor -name kind | xargs -r grep -H .").stdout
    named = re.findall(r"(?m)^(.*/dir_(\d+)(?:/scratch)?)/kind:(.*)", found)
    return {kind: (int(starter), folder) for folder, starter, kind in named}


def start(pool, kinds, node="exec1"):
    """Returns once all of them run."""
    ids = {name: submit(pool, name, kind, node) for name, kind in kinds.items()}
    wait_until(lambda: sandboxes(pool, node).keys() >= kinds.keys(), lambda: _not_started(pool, node, kinds), 240)
    found = sandboxes(pool, node)
    return {name: Job(name, ids[name], *found[name]) for name in kinds}


def _not_started(pool, node, kinds):
    queue = pool.sh("head", "condor_q -allusers -af:j Args JobStatus HoldReason")
    return f"{kinds.keys() - sandboxes(pool, node).keys()} to start:\n{queue}"


def end(pool, job, kind, node="exec1"):
    """Its starter is left with the results."""
    hang = f"kill -{BLOCK} {job.starter};" if kind.starter_hangs else ""
    pool.sh(node, f"{hang} touch {job.sandbox}/finish")


def has_ended(pool, job, kind, node="exec1"):
    if kind.then:
        return bool(helper_of(pool, job, kind, node))
    return bool(pool.run(node, "pgrep", "-r", "Z", "-P", job.starter).stdout)


def helper_of(pool, job, kind, node="exec1"):
    """The pid of what its starter waits for."""
    found = pool.run(node, "pgrep", "-s", job.starter, "-f", kind.then).stdout.split()
    return int(found[0]) if found else None


def bring_about(pool, kinds=KINDS, node="exec1"):
    jobs = start(pool, kinds, node)
    ending = [(jobs[name], kind, node) for name, kind in kinds.items() if kind.ends]
    for each in ending:
        end(pool, *each)
    for each in ending:
        wait_until(lambda each=each: has_ended(pool, *each), f"the {each[0].kind} job to end")
    return jobs


def queue(pool, *schedd):
    """The jobs' ads, by id."""
    attributes = "ClusterId,ProcId,JobStatus,NumShadowStarts,HoldReason"
    ads = json.loads(pool.sh("head", f"condor_q {' '.join(schedd)} -allusers -json -attributes {attributes}") or "[]")
    return {f"{ad['ClusterId']}.{ad['ProcId']}": ad for ad in ads}


def manifests(pool, node="exec1"):
    """Of the rescues there, each with its folder."""
    show = "import glob, json; print(json.dumps({p: json.load(open(p)) for p in glob.glob(%r)}))"
    found = json.loads(pool.run(node, "python3", "-c", show % "/var/lib/condortop/rescue/*/manifest.json").stdout)
    return [{**manifest, "folder": re.sub("manifest.json$", "files", path)} for path, manifest in found.items()]


def clear(pool, node="exec1"):
    """Leaves the queue empty and the node without starters or rescues."""
    pool.run("head", "condor_rm", "-all")
    pool.run(node, "condor_drain", "-cancel", f"{node}.example.org")

    def is_clear():
        starters = pool.pids(node, "condor_starter")
        if starters:
            pool.run(node, "kill", "-KILL", *starters)
        pool.run("head", "condor_rm", "-forcex", "-all")
        return not starters and not queue(pool)

    wait_until(is_clear, "the pool to be empty")
    pool.sh(node, "rm -rf /var/lib/condortop/rescue /home/alice/result.*")
