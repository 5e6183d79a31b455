"""`condortop probe`: the probe as one file."""

import argparse

from ..engine.config.settings import Config
from ..sources.remote.bundle import probe_program


def run(options: argparse.Namespace, config: Config) -> int:
    print("#!/usr/bin/python3 -I\n# condortop's probe, from `condortop probe`. Replace it when condortop is upgraded.")
    print(probe_program())
    return 0
