"""Turns a daemon's debug logging on with a file of our own in the configuration, and off by deleting that file."""

import os
import re
import time
from typing import TYPE_CHECKING, NamedTuple

from ..base.owner import current_account
from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..context import Context, Request
from .session import DONE, FAILED, Result, Work

if TYPE_CHECKING:
    from ...sources.remote import debug_logging as wire

FLAGS = "D_FULLDEBUG D_COMMAND"  # never D_SECURITY or D_ALL, which can write keys into the log
_PER_JOB = ("STARTER", "SHADOW")


class _Switch(NamedTuple):
    installation: MasterInstallation
    setting: str
    marker: str  # the setting that tells every condortop since when it is on: see model/debug_logging.py
    file: str

    @property
    def plain_setting(self) -> str:
        """The setting without a local name, from which a daemon with one inherits its value."""
        return self.setting.rpartition(".")[2]

    @property
    def value(self) -> str:
        settings = self.installation.settings
        return settings.get(self.setting, settings.get(self.plain_setting, "")).strip()


def _switch(context: Context, daemon: str) -> _Switch:
    installation = context.installation()
    if not installation.trusted:  # its owner's configuration would choose where root writes
        raise Refusal(f"This HTCondor belongs to {installation.owner.name}, who must change its configuration")
    setting = installation.daemon(daemon).key("DEBUG")
    is_known = daemon in installation.daemons or daemon in (*_PER_JOB, "SHARED_PORT")
    if not (is_known and re.fullmatch(r"\w+", daemon) and re.fullmatch(r"[\w.]+", setting)):
        raise Refusal(f"{daemon} is none of this machine's daemons")
    folders = installation.settings.get("LOCAL_CONFIG_DIR", "").replace(",", " ").split()
    if not folders:
        raise Refusal("LOCAL_CONFIG_DIR is not set, so there is no folder for the setting", f"Set {setting} by hand.")
    file = os.path.join(folders[-1], f"zz-condortop-debug-{daemon.lower()}")
    return _Switch(installation, setting, f"CONDORTOP_DEBUG_{daemon}", file)


def look_up(context: Context, request: "Request[wire.DebugArgs]") -> "wire.DebugReply":
    switch = _switch(context, request.args["daemon"])
    switch.installation.load()
    return {
        "setting": switch.setting,
        "value": switch.value,
        "flags": FLAGS,
        "file": switch.file,
        "is_on": os.path.lexists(switch.file),
        "may_change": os.access(os.path.dirname(switch.file), os.W_OK),
        "read_only": context.read_only,
    }


def _write(switch: _Switch) -> None:
    user = re.sub(r"[^\w.-]", "_", os.environ.get("SUDO_USER") or current_account().name)
    lines = [
        "# Written by condortop. To turn debug logging off, delete this file and run condor_reconfig.",
        f"{switch.setting} = $({switch.plain_setting}) {FLAGS}",
        f"{switch.marker} = {int(time.time())} {user}",
    ]
    with open(switch.file, "x", encoding="utf-8") as file:  # "x" follows no link that stands in its place
        os.fchmod(file.fileno(), 0o644)  # every tool of every user reads the configuration, whatever our umask
        file.write("\n".join(lines) + "\n")


def turn(work: Work, order: "wire.DebugOrder") -> Result:
    switch = _switch(work.context, order["daemon"])
    installation = switch.installation
    if not order["on"]:
        os.unlink(switch.file)
        installation.load()
        return DONE, f"{switch.setting} is back to {switch.value or 'nothing'}."
    _write(switch)
    installation.load()
    value = switch.value
    if installation.problem is None and switch.marker in installation.settings and value.endswith(FLAGS):
        return DONE, f"{switch.setting} is {value}."
    why = f"a later file sets {switch.setting}, or HTCondor does not read this one"
    if installation.problem:
        why = installation.problem.why
    os.unlink(switch.file)
    installation.load()
    return FAILED, f"{switch.file} had no effect, and was deleted again: {why}."
