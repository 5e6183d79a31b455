"""`condortop rescues`."""

import argparse
import asyncio
import json
import os

from ..actions.rescues import list_rescues
from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..engine.opening import build_engine
from ..model.finding import BlindSpot
from ..model.rescue import Rescue, Rescues
from ..model.state import State
from ..model.text import clock_time, iso_time, printable, size
from .output import blind_spot_json
from .progress import until_connected
from .prompts import TerminalPrompter

SCHEMA = 1
UNSEEN = 3


def rescue_dir_of(options: argparse.Namespace, config: Config) -> str | None:
    if options.rescue and not options.hosts:
        return os.path.abspath(os.path.expanduser(options.rescue))
    return options.rescue or config.rescue_dir


def run(options: argparse.Namespace, config: Config) -> int:
    engine = build_engine(options, config, pool=False)
    rescues = asyncio.run(_list(engine, rescue_dir_of(options, config)))
    if options.json:
        print(as_json(rescues))
    else:
        print(as_text(rescues, engine.state))
    return UNSEEN if rescues.unseen else 0


async def _list(engine: Engine, rescue_dir: str | None) -> Rescues:
    engine.prompter.to = TerminalPrompter()
    async with engine:
        await until_connected(engine)
        rescues = await list_rescues(engine, rescue_dir)
    pool = engine.state.pool
    if engine.all_hosts and not (pool and pool.machines):
        return Rescues(rescues.found, (*rescues.unseen, ("the pool", "the collector lists no machine")))
    return rescues


def as_json(rescues: Rescues) -> str:
    blind_spots = [blind_spot_json(BlindSpot(host, "its rescues", why)) for host, why in rescues.unseen]
    body = {"schema": SCHEMA, "rescues": [_rescue_json(each) for each in rescues.found], "blind_spots": blind_spots}
    return json.dumps(body, indent=2)


def _rescue_json(rescue: Rescue) -> dict[str, object]:
    receipt = rescue.delivered
    delivered_at = delivered_to = None
    if receipt:
        delivered_at, delivered_to = iso_time(receipt.time), f"{receipt.host}:{receipt.folder}"
    return {
        "host": rescue.host,
        "path": rescue.path,
        "time": iso_time(rescue.time) if rescue.time else None,
        "job": rescue.job,
        "global_job_id": rescue.global_job_id,
        "schedd": rescue.schedd,
        "submit_host": rescue.submit_host,
        "owner": rescue.owner,
        "status": rescue.ending,
        "exit_code": rescue.exit_code,
        "exit_signal": rescue.exit_signal,
        "files": rescue.files,
        "size": rescue.size,
        "delivered": receipt is not None,
        "delivered_at": delivered_at,
        "delivered_to": delivered_to,
        "trouble": rescue.trouble,
    }


def _cells(rescue: Rescue) -> list[str]:
    return [
        rescue.job or "?",
        rescue.owner or "?",
        clock_time(rescue.time, pattern="%Y-%m-%d %H:%M") if rescue.time else "?",
        size(rescue.size),
        f"{rescue.files:,}",
        rescue.trouble or rescue.ending,
        "yes" if rescue.delivered else "no",
        f"{rescue.host}:{rescue.path}",
    ]


def as_text(rescues: Rescues, state: State) -> str:
    unseen = {host for host, _ in rescues.unseen}
    lines: list[str] = []
    if rescues.found:
        headings = ["JOB", "OWNER", "SAVED", "SIZE", "FILES", "STATUS", "DELIVERED", "WHERE"]
        rows = [headings, *([printable(cell) for cell in _cells(each)] for each in rescues.found)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    else:
        seen = [each.name for each in state.machines.values() if (each.name or each.key) not in unseen]
        if seen:
            lines.append(printable(f"No rescue is on {', '.join(seen)}."))
    lines += (printable(f"Not seen on {host}: {why.rstrip('.')}.") for host, why in rescues.unseen)
    machines = list(state.machines.values())
    if len(machines) == 1 and machines[0].local and not machines[0].is_execute:
        lines.append("A rescue stays on the execute node that made it: add --host HOST or --all-hosts.")
    return "\n".join(lines)
