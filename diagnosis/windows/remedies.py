"""Puts any rule's remedy into Windows' terms, by the commands that it names.

A sentence that has condortop or a signal act on a process gives way to the steps for that. A Linux command gives way to
its counterpart. A sentence that is still about Linux after that is left out.
"""

import re
from dataclasses import replace

from ...model.finding import Finding, KindName
from ...model.machine import Machine
from ...model.state import State
from ...model.verbs import Verb
from ..phrases import sentences
from ..rule import built_in_kinds
from . import steps

_SENTENCE = re.compile(r"(?:`[^`]*`|.)+?(?:\.(?= |$)|$)")
_KILLS = re.compile(r"(?:condortop |`)kill (\d+)")
_RESTARTS = re.compile(r"condortop restart (\w+)")
_CONTINUES = re.compile(r"SIGCONT|kill -CONT")
_STARTS = re.compile(r"`(?:systemctl start condor\S*|condor_master)`")
_COUNTERPARTS = {
    r"systemctl restart condor\S*": "net stop condor & net start condor",
    r"systemctl stop condor\S*": "sc.exe stop condor",
    r"systemctl status condor\S*": "sc.exe query condor",
    r"condortop drain (\S+)": r"condor_drain \1",
    r"condortop undrain (\S+)": r"condor_drain -cancel \1",
    r"condortop (hold|release|suspend|continue) (\S+)": r"condor_\1 \2",
    r"(?:dmesg|journalctl)[^`]*": "eventvwr",
    r"du -\w+ ([^`]+?)/\*": r'dir /s "\1"',
    r"df(?: -\w+)?": "dir",
    r"ls -l /proc/\w+/fd|lsof[^`]*": "resmon",
    r"ls -ld ([^`]+)": r'icacls "\1"',
    r"(?:time )?getent hosts (\S+)": r"nslookup \1",
    r"(?:chronyc|timedatectl|ntpq)[^`]*": "w32tm /query /status",
    r"(?:nft|iptables|firewall-cmd|ufw)[^`]*": "netsh advfirewall show currentprofile",
    r"ss -[^`]*": "netstat -ano",
}
_SAME_COMMAND_TWICE = re.compile(r"(`[^`]+`) (?:and|or) \1")
_LINUX_PROGRAMS = "cat|chmod|chown|df|du|findmnt|gdb|grep|ip|kill|ls|lsof|mount|nc|ps|strace|sudo|sysctl|tail|ulimit"
_ONLY_LINUX = re.compile(
    rf"condortop (?:kill|restart|deliver)|`(?:{_LINUX_PROGRAMS})[ `]|\bkill -|\bSIG(?!N)[A-Z]{{3}}|\b[Ss]ignal"
    r"|systemctl|systemd|journalctl|dmesg|\bcgroups?\b|\bzombie|/proc/"
)


def in_windows_terms(finding: Finding, state: State) -> Finding:
    """Returns the finding as it is, unless it is on a Windows machine. A site's own remedy is the site's business."""
    if not state.is_windows(finding.host) or finding.kind not in built_in_kinds():
        return finding
    machine = state.machine(finding.host)
    intent = finding.intent
    if intent and intent.verb is Verb.KILL and intent.slot and finding.kind == KindName.STUCK_STARTER:
        remedy = _kill(finding, machine)
    else:
        parts = (_translated(sentence.strip(), finding, machine) for sentence in _SENTENCE.findall(finding.remedy))
        remedy = sentences(*dict.fromkeys(parts))
    # A drain or a release is carried out by the machine that condortop runs on.
    if (intent and intent.host) or (machine and machine.local):
        intent = None
    return replace(finding, remedy=remedy, intent=intent)


def _translated(sentence: str, finding: Finding, machine: Machine | None) -> str:
    if _STARTS.search(sentence):
        return steps.START
    if finding.active:
        killed, restarted = _KILLS.search(sentence), _RESTARTS.search(sentence)
        if killed and int(killed[1]) == finding.pid:
            return _kill(finding, machine)
        if restarted:
            return steps.restart_daemon(machine, restarted[1])
        if _CONTINUES.search(sentence):
            return steps.RESUME
    for command, counterpart in _COUNTERPARTS.items():
        sentence = re.sub(f"`(?:{command})`", f"`{counterpart}`", sentence)
    sentence = _SAME_COMMAND_TWICE.sub(r"\1", sentence)
    if _ONLY_LINUX.search(sentence):
        return ""
    return sentence


def _kill(finding: Finding, machine: Machine | None) -> str:
    if machine and finding.pid and finding.pid in machine.processes:
        return steps.kill_process(machine, machine.processes[finding.pid])
    return steps.kill_unseen_starter(finding)
