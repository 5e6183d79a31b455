"""Which children the configuration makes a daemon start, and which of them are meant to stay."""

import os
import re
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..base.system import WORDS_THAT_NAME_A_PROGRAM, comparable_path

_HOOK = re.compile(r"\w+_HOOK_(FETCH_WORK|REPLY_FETCH|REPLY_CLAIM|EVICT_CLAIM)$")
_OTHER_HOOK = re.compile(r"\w+_HOOK_[A-Z_]+$")
_CRON_DAEMONS = {"STARTD_CRON": "STARTD", "SCHEDD_CRON": "SCHEDD", "BENCHMARKS": "STARTD"}
_STAYING_MODES = ("waitforexit", "oneshot", "continuous")


class Hook(NamedTuple):
    setting: str  # SITE_HOOK_FETCH_WORK
    path: str
    daemon: Optional[str]  # None if any daemon may start it
    stays: bool
    alias: str = ""  # a cron job gets its name as argv[0]

    def runs_as(self, argv: Sequence[str]) -> bool:
        """True if a process with those arguments is this hook."""
        if self.alias and argv and argv[0].upper() == self.alias:
            return True
        return comparable_path(self.path) in map(comparable_path, argv[:WORDS_THAT_NAME_A_PROGRAM])


def configured_hooks(settings: Dict[str, str]) -> List[Hook]:
    hooks = [
        Hook(name, path, "STARTD" if _HOOK.match(name) else None, False)
        for name, path in settings.items()
        if "_HOOK_" in name and _OTHER_HOOK.match(name) and os.path.isabs(path)
    ]
    for prefix, daemon in _CRON_DAEMONS.items():
        for job in settings.get(prefix + "_JOBLIST", "").replace(",", " ").upper().split():
            setting = f"{prefix}_{job}_EXECUTABLE"
            manner = (settings.get(f"{prefix}_{job}_MODE", "") + settings.get(f"{prefix}_{job}_OPTIONS", "")).lower()
            stays = any(mode in manner for mode in _STAYING_MODES)
            if prefix == "BENCHMARKS":  # long at times, and gone between runs
                hooks.append(Hook(setting, settings.get(setting, ""), None, True, job))
            elif settings.get(setting):
                hooks.append(Hook(setting, settings[setting], daemon, stays, job))
    return hooks
