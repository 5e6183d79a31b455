"""Run on a node: `capture.py SECONDS` prints what its probe says of the machine, for tests/data/machines."""

import asyncio
import json
import sys

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine


class Printer:
    def on_message(self, key, message):
        if "logs" not in message.get("fact", ""):
            print(json.dumps(message, separators=(",", ":")))

    def on_reply(self, key, name, args, result):
        pass


async def main():
    engine = Engine(Config())
    engine.taps.append(Printer())
    engine.open_local()
    async with engine:
        await asyncio.sleep(float(sys.argv[1]))


asyncio.run(main())
