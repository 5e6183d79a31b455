"""`condortop cron-config`: the HTCondor configuration that has a node publish its findings."""

import argparse
import os
import re
import sys
from pathlib import Path

from ..engine.config.settings import Config


def run(options: argparse.Namespace, config: Config) -> int:
    snippet = Path(__file__).with_name("condortop-cron.conf").read_text(encoding="utf-8")
    program = os.path.abspath(sys.argv[0])
    if os.path.basename(program) == "condortop":
        snippet = re.sub(r"(?m)^CONDORTOP = .*", lambda _: f"CONDORTOP = {program}", snippet)
        if closed := _closed_to_others(Path(program).resolve()):
            print(
                f"condortop: the user `condor` cannot run {program}, since {closed} is private."
                " Install condortop outside a home folder, such as in /opt.",
                file=sys.stderr,
            )
    sys.stdout.write(snippet)
    return 0


def _closed_to_others(program: Path) -> Path | None:
    python = Path(sys.executable).resolve()
    paths = (*reversed(program.parents), program, *reversed(python.parents))
    return next((path for path in paths if not path.stat().st_mode & 0o001), None)
