"""Run on a node: watches until a finding of that kind and severity holds, and reports as `check --json` does."""

import asyncio
import sys

from condortop.cli.arguments import parse
from condortop.cli.output import as_json, exit_code
from condortop.engine.config.settings import load_config
from condortop.engine.opening import build_engine

PATIENCE = 120


async def main(kind, severity):
    def is_found(state):
        return any(each.active and (each.kind, each.severity.value) == (kind, severity) for each in state.findings)

    options = parse(["check"])
    async with build_engine(options, load_config(options.config)) as engine:
        await engine.until(is_found, PATIENCE)
        print(as_json(engine.state))
        return exit_code(engine.state)


sys.exit(asyncio.run(main(*sys.argv[1:])))
