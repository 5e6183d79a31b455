"""What a request for help should say about this machine's set-up."""

import os
import platform
from typing import TYPE_CHECKING, List

from ..base.refusal import Refusal
from ..condor.config_dump import masked_summary
from ..condor.installations import CONFIG_DEADLINE, MasterInstallation
from ..context import Context, Request

if TYPE_CHECKING:
    from ...sources.remote.details import InstallationSetup, Setup
    from ...sources.remote.protocol import NoArgs

_MOST_TEXT = 256 << 10


def setup(context: Context, request: "Request[NoArgs]") -> "Setup":
    return {"system": _system(), "installations": [_describe(each) for each in context.installations()]}


def _describe(installation: MasterInstallation) -> "InstallationSetup":
    found: InstallationSetup = {
        "master": installation.master,
        "owner": installation.owner.name,
        "version": installation.version,
    }
    try:
        # -summary lists what differs from the defaults, file by file.
        result = installation.run(["condor_config_val", "-summary"], CONFIG_DEADLINE)
    except Refusal as refusal:
        return {**found, "problem": refusal.why}
    if not result.ok:
        return {**found, "problem": "condor_config_val -summary failed: " + result.why}
    return {**found, "settings": masked_summary(result.out)[:_MOST_TEXT]}


def _system() -> str:
    names: List[str] = []
    if os.path.isfile("/etc/os-release"):
        with open("/etc/os-release", encoding="utf-8", errors="replace") as file:
            names = [line.partition("=")[2].strip().strip('"') for line in file if line.startswith("PRETTY_NAME=")]
    return ", ".join([*names, " ".join([platform.system(), platform.release(), platform.machine()])])


CALLS = {"setup": setup}
