"""The settings that differ from HTCondor's defaults: those that a daemon runs with, and those in the files."""

from typing import Dict, Tuple

from ..base.refusal import Refusal
from ..condor.config_dump import read_summary
from ..condor.installations import MasterInstallation
from ..condor.tools import Result
from ..condor.unanswered import AskedDaemon, run_bounded

DEADLINE = 4
LONGEST_VALUE = 300


def running_settings(installation: MasterInstallation, daemon: AskedDaemon, address: str) -> Dict[str, str]:
    command = ["condor_config_val", "-address", address, "-summary"]
    result = run_bounded(daemon, DEADLINE, lambda: installation.run(command, DEADLINE))
    settings = {name: value for name, (value, _) in read_settings(result).items()}
    if not settings:
        raise Refusal("it does not list its settings")
    return settings


def read_settings(result: Result) -> Dict[str, Tuple[str, str]]:
    """Returns each masked value and its file from `-summary`. What no file sets is not the admin's doing."""
    if not result.ok:
        raise Refusal(result.why)
    return {
        str(ad["Name"]).upper(): (ad["Written"][1][:LONGEST_VALUE], ad["Where"])
        for ad in read_summary(result.out)
        if not ad["Where"].startswith("<")
    }
