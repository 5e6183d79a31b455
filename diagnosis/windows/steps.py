"""What condortop's actions do on Linux, as commands for an administrator of Windows to type."""

import ntpath

from ...model.finding import Finding
from ...model.machine import Daemon, Machine
from ...model.process import Process, Role
from ...model.starter_job import job_of
from ...model.text import counted
from ..phrases import sentences

START = "`sc.exe start condor` starts it."
RESUME = "Resume it, which loses nothing: `resmon` has Resume Process in the process's menu."

# /B reads past the sandbox's ACL, /XJ and /SL follow no link that the job has made, and /R:0 waits for no locked file.
_COPY_OPTIONS = "/E /B /XJ /SL /R:0"
_CONSOLE = "In an administrator's cmd"


def kill_process(machine: Machine, process: Process) -> str:
    if process.role is Role.STARTER:
        return _kill_starter(machine, process)
    for daemon in machine.daemons:
        if daemon.pid == process.pid:
            return _kill_daemon(machine, daemon, process)
    return f"{_CONSOLE}, kill it: {_taskkill(process)}."


def kill_unseen_starter(finding: Finding) -> str:
    """Only logs or ads tell of this starter. Its pid may be another program's by now, so the command checks that."""
    pid = finding.pid or "PID"
    copy = _robocopy(rf"EXECUTE\dir_{pid}", finding.job.id if finding.job else None)
    hold = f"Hold the job on its submit host: `condor_hold {finding.job.id}`." if finding.job else ""
    return sentences(
        f"{_CONSOLE} there, copy the sandbox from the folder that `condor_config_val EXECUTE` names: {copy}.",
        hold,
        f'Then kill the starter: `taskkill /F /T /PID {pid} /FI "IMAGENAME eq condor_starter.exe"`.',
    )


def restart_daemon(machine: Machine | None, name: str) -> str:
    daemon = machine.daemon(name.upper()) if machine else None
    if machine and daemon and daemon.pid and daemon.pid in machine.processes:
        return _kill_daemon(machine, daemon, machine.processes[daemon.pid])
    save = ""
    if name.upper() in ("STARTD", "MASTER"):
        save = "Copy any finished job's sandbox out of EXECUTE first: all jobs there end, and their files are deleted."
    kill = f"{_CONSOLE}, kill it: `taskkill /F /T /IM condor_{name.lower()}.exe`."
    return sentences(save, kill, _what_starts_it(name.upper()))


def _kill_starter(machine: Machine, starter: Process) -> str:
    hold, fate = "", "The job runs again."
    if starter.job and job_of(starter, machine.processes).state != "running":
        hold = f"Hold the job on its submit host, so that it does not run again: `condor_hold {starter.job}`."
        fate = "That deletes the sandbox."
    save = f"{_CONSOLE}, copy the sandbox, and see that no file failed: {_copy(starter)}."
    if starter.slot is None:  # a job of the local universe works in its own folder
        save = fate = ""
    return sentences(save, hold, f"Kill the starter: {_taskkill(starter)}.", fate)


def _kill_daemon(machine: Machine, daemon: Daemon, process: Process) -> str:
    """A hung daemon takes no command, so a restart is a kill. A new startd empties EXECUTE."""
    starters = [each for each in machine.processes.values() if _runs_a_slot_under(each, daemon)]
    finished = [each for each in starters if job_of(each, machine.processes).state != "running"]
    kill = f"{_CONSOLE}, kill it: {_taskkill(process)}."
    if finished:
        copies = ", ".join(map(_copy, finished))
        kill = f"{_CONSOLE}, copy the sandboxes of finished jobs: {copies}. Then kill it: {_taskkill(process)}."
    cost = ""
    if running := len(starters) - len(finished):
        cost = f"That ends {counted(running, 'running job')}."
    if machine.stopping_since(daemon.master) and daemon.name != "MASTER":
        then = "When `sc.exe query condor` says STOPPED, `sc.exe start condor` starts the service, if it should run."
    else:
        then = _what_starts_it(daemon.name)
    return sentences(kill, cost, then)


def _runs_a_slot_under(process: Process, daemon: Daemon) -> bool:
    if process.role is not Role.STARTER or process.slot is None:
        return False
    return daemon.pid in (process.ppid, process.master)


def _what_starts_it(name: str) -> str:
    if name == "MASTER":
        return f"Then {START}"
    return "The master starts it again."


def _taskkill(process: Process) -> str:
    return f"`taskkill /F /T /PID {process.pid}`"


def _copy(starter: Process) -> str:
    return _robocopy(starter.sandbox or rf"EXECUTE\dir_{starter.pid}", starter.job)


def _robocopy(sandbox: str, job: str | None) -> str:
    """Windows soon uses a pid again, so the copy is named after the job too, or it might overwrite an earlier one."""
    name = "-".join(filter(None, (job, ntpath.basename(sandbox))))
    return rf'`robocopy "{sandbox}" "%USERPROFILE%\rescue\{name}" {_COPY_OPTIONS}`'
