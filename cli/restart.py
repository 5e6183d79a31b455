"""`condortop restart DAEMON`."""

import argparse

from ..engine.config.settings import Config
from ..model.intent import Intent, Verb
from .act import act


def run(options: argparse.Namespace, config: Config) -> int:
    daemon = options.daemon.upper().removeprefix("CONDOR_")
    return act(options, config, lambda machine: Intent(Verb.RESTART, machine.name, daemon=daemon))
