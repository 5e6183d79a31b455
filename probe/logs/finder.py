"""Finds the logs that HTCondor's configuration names, and the starters' logs beside them."""

import os
import re
from typing import Container, Dict, Iterator, List, Optional, Set, Tuple

from ..base.refusal import Refusal, explain
from ..condor.installations import MasterInstallation
from ..condor.journal import Journal, journal_of
from ..condor.schedds import schedd_writing
from .files import ROTATED, Log, Signature, look, names_after

KINDS = ("MASTER", "STARTD", "SCHEDD", "SHADOW", "NEGOTIATOR", "COLLECTOR", "SHARED_PORT", "PROCD", "STARTER")
JOURNAL_PATIENCE = 12
_SETTING = re.compile(r"(?:(\w+)\.)?(\w+)_LOG")
_STARTER_SUFFIX = re.compile(r"(?:\.[\w.@-]+)?")
_NOT_A_LOG = re.compile(ROTATED + r"$|\.(?:gz|bz2|xz|zst|lock|swp|bak)$")
_WRITTEN_UNDER = {"STARTER": "STARTD", "SHADOW": "SCHEDD"}

Blind = Tuple[str, str, str]  # what, why, cure


class Finder:
    def __init__(self, kinds: Optional[Container[str]] = None) -> None:
        self._kinds = kinds  # of the logs to look for; None for all
        self.blind: List[Blind] = []
        self.expected: Set[str] = set()  # paths of the logs that a running master's daemons must have
        self._names: Dict[str, str] = {}  # by path; a log keeps its name when its master is restarted
        self._taken: Set[str] = set()
        self._waits_for_journal = True
        self._named: Dict[int, Tuple[Dict[str, str], List[Tuple[str, str, str, bool]]]] = {}
        self._starters: Dict[str, Tuple[Optional[Signature], List[Log]]] = {}

    def find(self, installations: List[MasterInstallation]) -> List[Log]:
        """Returns the logs, of which some may not exist yet. It costs next to nothing while nothing changes."""
        self.blind, self.expected = [], set()
        named, self._named = self._named, {}
        starters, self._starters = self._starters, {}
        logs: Dict[str, Log] = {}
        for number, each in enumerate(installations):
            known = named.get(id(each))
            if known is None or known[0] is not each.settings:
                known = each.settings, [(*log, _runs(each, log[0])) for log in _named_logs(each)]
            self._named[id(each)] = known
            for daemon, kind, path, runs in known[1]:
                if self._kinds is not None and kind not in self._kinds:
                    continue
                for log in self._logs_at(each, daemon, kind, path, runs, number > 0, starters):
                    logs.setdefault(log.path, log)
        if len(self._names) > len(logs):
            self._names = {path: log.name for path, log in logs.items()}
            self._taken = set(self._names.values())
        return list(logs.values())

    def _logs_at(
        self,
        each: MasterInstallation,
        daemon: str,
        kind: str,
        path: str,
        runs: bool,
        is_other_master: bool,
        starters: Dict[str, Tuple[Optional[Signature], List[Log]]],
    ) -> List[Log]:
        what = "the {} log".format(daemon.lower())
        if is_other_master:
            what += " of master {}".format(each.master)
        to_syslog = each.settings.get(daemon + ".LOG_TO_SYSLOG") or each.settings.get("LOG_TO_SYSLOG", "")
        journal = journal_of(path)
        if journal:
            self._check_journal(journal)
        elif kind != "EVENTS" and (path.upper() == "SYSLOG" or to_syslog.lower() in ("true", "t", "1")):
            if runs:
                why = "it goes to syslog, and not to a journal that can be read"
                self.blind.append((what, why, "Open syslog's file with --logs."))
            return []
        if not os.path.isabs(path) or path == os.devnull or "claim_id" in os.path.basename(path):
            if runs:
                self.blind.append((what, "it is set to {!r}, which is no log file".format(path), ""))
            return []
        if kind != "STARTER":
            is_running = runs and each.master and daemon not in _WRITTEN_UNDER
            if is_running and not journal and _writes_log(each, daemon):
                self.expected.add(path)
            return [self._log(each, kind, path, is_other_master)]
        try:
            seen = look(os.path.dirname(path), each.reader)
            before, logs = starters.get(path, (None, []))
            if seen != before or (logs and logs[0].master != each.master):
                suffixes = filter(_STARTER_SUFFIX.fullmatch, names_after(path, each.reader) if seen else [])
                logs = [
                    self._log(each, kind, path + end, is_other_master) for end in suffixes if not _NOT_A_LOG.search(end)
                ]
        except (OSError, Refusal) as error:
            if runs:
                self.blind.append((what + "s", explain(error).why, explain(error).cure))
            return []
        self._starters[path] = seen, logs
        return logs

    def _check_journal(self, journal: Journal) -> None:
        problem = journal.problem
        if self._waits_for_journal:
            self._waits_for_journal = False
            journal.loaded.wait(JOURNAL_PATIENCE)
            problem = journal.problem
        if not journal.loaded.is_set():
            problem = Refusal("journalctl has not answered yet")
        if problem is None:
            return
        spot = "the logs in the journal", problem.why, problem.cure
        if spot not in self.blind:
            self.blind.append(spot)

    def _log(self, each: MasterInstallation, kind: str, path: str, is_other_master: bool) -> Log:
        name = self._names.get(path)
        if name is None:
            name = os.path.basename(path)
            if is_other_master:
                name += "@{}".format(each.master)
            while name in self._taken:
                name += "+"
            self._taken.add(name)
            self._names[path] = name
        has_own_format = kind in ("EVENTS", "PROCD") or journal_of(path) is not None
        time_format = "" if has_own_format else each.settings.get("DEBUG_TIME_FORMAT", "").strip('"')
        schedd = schedd_writing(each, path) if kind == "SCHEDD" else None
        return Log(name, kind, path, each.reader, time_format, each.master, schedd)


def _runs(each: MasterInstallation, daemon: str) -> bool:
    names = [name.upper() for one in each.daemons.values() for name in (one.name, one.local_name or one.name)]
    return daemon in ["MASTER", *names] or bool(each.runs(_WRITTEN_UNDER.get(daemon, "")))


def _writes_log(each: MasterInstallation, daemon: str) -> bool:
    """True if it must have a log. A script need not write one, and a daemon on standby has not begun one."""
    listed = each.daemon(daemon)
    return listed.takes_commands and not listed.stands_by


def _named_logs(each: MasterInstallation) -> Iterator[Tuple[str, str, str]]:
    """Yields the daemon, the kind and the path of each log that the settings name."""
    daemons = each.names("DAEMON_LIST")
    found: Dict[str, Tuple[str, str]] = {}
    for setting in sorted((name for name in each.settings if name.endswith("_LOG")), key=lambda name: "." in name):
        match = _SETTING.fullmatch(setting)
        path = each.settings[setting].strip()
        if match and path and (match.group(2) in KINDS or match.group(2) in daemons):
            local, subsystem = match.groups()
            found[local or subsystem] = subsystem if subsystem in KINDS else "OTHER", path
    for daemon, (kind, path) in found.items():
        yield daemon, kind, path
    if each.settings.get("EVENT_LOG"):
        yield "EVENT", "EVENTS", each.settings["EVENT_LOG"]
