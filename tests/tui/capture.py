"""Remakes tests/tui/states from the real pool: `python tests/tui/capture.py [FAULT...]`, as root.

Afterwards run `pytest tests/tui --snapshot-update`, and look at the pictures.
"""

import asyncio
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.tui import drill_calls as calls
from condortop.tui.linking import complete
from condortop.widgets.base.marks import Marks
from condortop.widgets.base.selection import Selection
from support.pool import Pool
from support.states import FOLDER, encode

FINDINGS = {"healthy": 0, "spinning-starter": 1, "zombie-starter": 2}
WATCH_SECONDS = 16  # fills the CPU history


async def capture(findings):
    engine = Engine(Config())
    key = engine.open_local()
    async with engine:
        await asyncio.sleep(WATCH_SECONDS)
        assert await engine.until(lambda state: state.machines[key].complete and len(state.findings) >= findings, 90)
        state, answers = engine.state, []
        slot = next(slot for slot in state.machines[key].slots if slot.job)
        chosen = complete(Selection(slot.host, slot), state, Marks())
        asks = (calls.slot_ad, calls.job_ad, calls.process_details, calls.sandbox_list)
        wanted = [ask(state, chosen) for ask in asks]
        wanted += [calls.sandbox_read(wanted[-1], name, None) for name in ("_condor_stdout", "result.txt")]
        for each in wanted if findings == 1 else ():
            answers.append([[each.host, each.call.name, each.args], await engine.ask(each.host, each.call, each.args)])
    return {"state": encode(state), "answers": answers}


if __name__ == "__main__":
    if sys.argv[1:2] == ["--on-node"]:
        print(json.dumps(asyncio.run(capture(FINDINGS[sys.argv[2]])), separators=(",", ":")))
    else:
        for fault in sys.argv[1:] or FINDINGS:
            with Pool("capture") as pool:
                pool.fault(fault)
                done = pool.run("exec1", sys.executable, Path(__file__).resolve(), "--on-node", fault)
                assert done.returncode == 0, done.stderr
                (FOLDER / f"{fault}.json").write_text(done.stdout)
