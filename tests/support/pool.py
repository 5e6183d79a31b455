"""Drives the real pool that the scripts in tests/pool bring up."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = ROOT / "tests" / "pool"
CONDORTOP = str(Path(sys.prefix) / "bin" / "condortop")
SUITES = {"23": "", "25": "forky"}  # HTCondor's major version -> the Debian suite that has it


def why_unavailable():
    if sys.platform != "linux" or os.geteuid() != 0:
        return "the real pool needs root on Linux"
    if missing := [tool for tool in ("debootstrap", "ip", "cc", "tmux") if not shutil.which(tool)]:
        return f"the real pool needs {', '.join(missing)}"
    if sys.base_prefix == "/usr":
        return "the real pool needs a Python with a prefix of its own (pyenv's, uv's), not /usr"
    return None


class Pool:
    """head, exec1, exec2 and, with `vm`, exec3. Every node sees this checkout and its Python, read-only."""

    def __init__(self, name, bind=(), version="23", vm=False):
        folders = dict.fromkeys([str(ROOT), sys.prefix, sys.base_prefix, *map(str, bind)])
        self.name = name
        self.version = version
        self.has_vm = vm
        self.is_used = False
        self.env = {**os.environ, "POOL_NAME": name, "POOL_BIND": " ".join(folders), "POOL_CONDOR": SUITES[version]}

    def __enter__(self):
        try:
            self.script("pool", "up", timeout=900)
            if self.has_vm:
                self.script("vm", "up", timeout=900)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.has_vm:
            self.script("vm", "down")
        self.script("pool", "down")

    def script(self, name, *args, timeout=300):
        done = subprocess.run([SCRIPTS / name, *args], env=self.env, capture_output=True, text=True, timeout=timeout)
        assert done.returncode == 0, f"{name} {' '.join(args)}: {done.stderr}"
        return done.stdout.strip()

    def fault(self, name):
        """Brings the situation about, and returns its subject."""
        return self.script("fault", name)

    def site(self, name):
        """The same for the situations of production sites."""
        return self.script("site", name)

    def argv(self, node, *command, user="root"):
        """What runs the command on that node, for Popen or a terminal."""
        if node == "exec3":
            become = [] if user == "root" else ["runuser", "-u", user, "--"]
            return ["env", f"POOL_NAME={self.name}", str(SCRIPTS / "vm"), "on", *become, *map(str, command)]
        way = ["on", node] if user == "root" else ["as", user, node]
        return ["env", f"POOL_NAME={self.name}", str(SCRIPTS / "pool"), *way, *map(str, command)]

    def run(self, node, *command, user="root", stdin="", timeout=180):
        argv = self.argv(node, *command, user=user)
        return subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=timeout)

    def sh(self, node, script, user="root", stdin=""):
        """The output of a shell script that must succeed."""
        done = self.run(node, "sh", "-c", script, user=user, stdin=stdin)
        assert done.returncode == 0, f"{script}: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def pids(self, node, name):
        return [int(pid) for pid in self.run(node, "pgrep", "-x", name[:15]).stdout.split()]

    def configure(self, node, *settings):
        self.sh(node, "cat >>/etc/condor/config.d/90-test; condor_reconfig", stdin="\n".join(settings) + "\n")

    def submit(self, script, *lines, node=None, count=1):
        """Submits a shell script as alice, and returns the first job's id."""
        program = self.sh(
            "head", "f=$(mktemp jobXXXX.sh); cat >$f; chmod +x $f; echo $f", "alice", "#!/bin/sh\n" + script
        )
        description = [
            f"executable = {program}",
            "log = job.log",
            f"output = {program}.$(Process).out",
            "should_transfer_files = yes",
            "request_memory = 64",
            "request_disk = 1024",
            f'requirements = Machine == "{node}.example.org"' if node else "",
            *lines,
            f"queue {count}",
        ]
        return self.sh("head", "condor_submit -terse", "alice", "\n".join(description) + "\n").split()[0]

    def condortop(self, node, *args, user="root"):
        done = self.run(node, CONDORTOP, *args, user=user)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def snapshot(self, node, user="root"):
        """A node's slots by name and its processes by pid, as the screen gets them."""
        where, host = ("head", [node]) if node == "exec3" else (node, [])
        done = self.run(where, sys.executable, SCRIPTS / "snapshot.py", "[]", *host, user=user, timeout=240)
        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout)
        return {slot["name"]: slot for slot in seen["slots"]}, {each["pid"]: each for each in seen["processes"]}

    def check(self, node, *args, user="root"):
        """`condortop check --json`: its exit code and its report, less what varies from run to run.

        That is the coverage, which names times, and the notes about stray lines that a fault leaves in the logs.
        """
        return _outcome(self.condortop(node, "check", "--json", *args, user=user))

    def watch_until(self, node, kind, severity):
        """As `check --for`, but it stops at that finding, or else after two minutes."""
        return _outcome(self.run(node, sys.executable, SCRIPTS / "watch_until.py", kind, severity))


def _outcome(done):
    assert done.stdout, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    report = json.loads(done.stdout)
    del report["coverage"]
    notes = ("unexplained-error", "info")
    report["findings"] = [each for each in report["findings"] if (each["kind"], each["severity"]) != notes]
    return done.returncode, report
