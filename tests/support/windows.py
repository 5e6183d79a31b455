"""Drives the Windows node that tests/windows/wine brings up."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from .pool import CONDORTOP, ROOT
from .waiting import wait_until

SCRIPTS = ROOT / "tests" / "windows"
WINE = str(SCRIPTS / "wine")
STATE = Path(os.environ.get("WINE_DIR", "/var/tmp/condortop-wine")).resolve()


def why_unavailable():
    if sys.platform != "linux" or os.geteuid() != 0:
        return "the Windows node needs root on Linux"
    if missing := [tool for tool in ("wine", "x86_64-w64-mingw32-gcc", "micromamba", "ip") if not shutil.which(tool)]:
        return f"the Windows node needs {', '.join(missing)}"
    return None


class WindowsNode:
    """An execute node. Its SSH server, on the node's own loopback, goes by the name `node`."""

    drive = STATE / "prefix" / "drive_c"
    condor = drive / "condor"

    def __init__(self, folder):
        self.folder = folder
        self.settings = folder / "condortop.toml"  # for the Linux head
        self.settings.write_text(f'[ssh]\nconfig_file = "{folder}/config"\n')
        self._own_options = []

    def tune(self, kind, **thresholds):
        """Sets a kind's thresholds for the checks of both sides."""
        table = "".join([f"[thresholds.{kind}]\n", *(f"{name} = {value}\n" for name, value in thresholds.items())])
        self.settings.write_text(table + self.settings.read_text())
        (self.drive / "tuned.toml").write_text(table)
        self._own_options = ["--config", r"C:\tuned.toml"]

    def script(self, *args):
        done = subprocess.run([WINE, *args], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, f"wine {' '.join(args)}: {done.stdout}{done.stderr}"
        return done.stdout

    def run(self, *command):
        return self._run("on", *command)

    def run_on_head(self, *args):
        """Runs Linux's condortop, where it can reach the node's SSH server."""
        return self._run("beside", CONDORTOP, "--config", str(self.settings), *args)

    def _run(self, *args):
        done = subprocess.run([WINE, *args], input="", capture_output=True, text=True, errors="replace", timeout=120)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def check(self, *args):
        """Returns the exit code and the report of `condortop check --json` on the node."""
        return _outcome(self.run("condortop", "check", "--json", *self._own_options, *args))

    def check_from_head(self, *args):
        return _outcome(self.run_on_head("check", "--json", "--host", "node", *args))

    def from_both_sides(self, work):
        """Calls `work` with each of the two checks, at the same time. Returns the node's result, then the head's."""
        with ThreadPoolExecutor() as threads:
            return list(threads.map(work, (self.check, self.check_from_head)))

    @contextmanager
    def serving(self, **environment):
        """Runs the SSH server. Its login shell is cmd.exe."""
        argv = [WINE, "beside", sys.executable, str(SCRIPTS / "sshd.py"), str(self.folder)]
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests"), **environment}
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as server:
            self.port = int(server.stdout.readline())
            yield

    @property
    def sandbox(self):
        """The sandbox of the first slot's job."""
        return Path(self.script("sandbox").strip())

    def log(self, name):
        return (self.condor / "log" / name).read_text()

    def pids(self, name):
        listing = f"import psutil; print(*(p.pid for p in psutil.process_iter() if p.name().lower() == '{name}.exe'))"
        return [int(pid) for pid in self.script("on", "python", "-c", listing).split()]

    def configure(self, *settings):
        with open(self.condor / "answers" / "config", "a") as file:
            file.writelines(f"{line}\n" for line in settings)

    def have_job_run(self, command_line):
        sandbox = self.sandbox
        (sandbox / "order").write_text(command_line)
        (sandbox / "order").rename(sandbox / "start")
        wait_until(lambda: not (sandbox / "start").exists(), "the job to run it")

    def copy_standin(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.condor / "hooks" / "perl.exe", path)

    def tools_run(self):
        """Returns the path of each stand-in for a tool that has been run."""
        return {line.partition(": ")[0] for line in (self.condor / "asked.txt").read_text().splitlines()}


def _outcome(done):
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def await_finding(check, kind, severity=None):
    """Checks until there is a finding of that kind and severity. Returns it, and the whole report."""
    reports = []

    def found():
        reports.append(check()[1])
        alike = (each for each in reports[-1]["findings"] if each["kind"] == kind)
        return next((each for each in alike if severity in (None, each["severity"])), None)

    return wait_until(found, lambda: f"{kind} in {reports[-1]}"), reports[-1]
