"""`condortop since WHEN`."""

import argparse
import asyncio
import json
import shutil
import sys
import time

from ..engine.config.settings import Config
from ..engine.engine import Engine
from ..engine.opening import build_engine
from ..engine.since import report_on
from ..model.finding import BlindSpot
from ..model.period import Period, read_period
from ..model.problem import Problem
from ..model.since import PeriodReport, Tally, Topic
from ..model.state import Progress
from ..model.text import iso_time, printable
from ..widgets.base.spans import text_of, wrap
from ..widgets.pool.since_text import summary_lines, title_of
from .output import blind_spot_json
from .progress import showing_progress, until_connected
from .prompts import TerminalPrompter

SCHEMA = 1
UNSEEN = 3
MAIL_WIDTH = 78


def run(options: argparse.Namespace, config: Config) -> int:
    try:
        period = read_period(" ".join(options.when) or "24h", time.time())
        report = asyncio.run(_find(build_engine(options, config, pool=False), period))
    except Problem as problem:
        if options.json:  # a script gets JSON even when the call fails
            unseen = BlindSpot(None, "the period", problem.why, problem.cure)
            print(as_json(PeriodReport(time.time(), time.time(), None, blind_spots=[unseen])))
        raise
    if options.json:
        print(as_json(report))
    elif sys.stdout.isatty():
        print(as_text(report, max(MAIL_WIDTH, shutil.get_terminal_size().columns)))
    else:
        print(as_text(report, MAIL_WIDTH))
    return UNSEEN if any(spot.blocking for spot in report.blind_spots) else 0


async def _find(engine: Engine, period: Period) -> PeriodReport:
    engine.prompter.to = TerminalPrompter()
    engine.may_diagnose.clear()  # no finding is needed, so the logs are not followed
    with showing_progress(engine):
        async with engine:
            await until_connected(engine)
            engine.report_progress(Progress("Reading the history", 0))
            return await report_on(engine, period)


def as_text(report: PeriodReport, width: int) -> str:
    lines = [title_of(report), ""]
    for spans, indent in summary_lines(report, "in --json"):
        lines += map(text_of, wrap(printable(text_of(spans)), width, indent))
    return "\n".join(line.rstrip() for line in lines)


def as_json(report: PeriodReport) -> str:
    def happenings(topic: Topic, key: str) -> list[dict[str, object]]:
        return [
            {"time": iso_time(each.time), "host": each.host, key: each.what, "text": each.text}
            for each in report.about(topic)
        ]

    sources = [
        {
            "source": each.what,
            "host": each.host,
            "since": iso_time(each.start) if each.start else None,
            "falls_short": report.falls_short(each),
        }
        for each in report.reaches
    ]
    body = {
        "schema": SCHEMA,
        "since": iso_time(report.since),
        "until": iso_time(report.until),
        "jobs": _figures(report.total) if report.total else None,
        "users": [{"user": each["name"], **_figures(each)} for each in report.users],
        "groups": [{"group": each["name"], **_figures(each)} for each in report.groups],
        "batches": [{"batch": each["name"], "user": each["user"], **_figures(each)} for each in report.batches],
        "machines": [{"host": each["name"] or None, **_figures(each)} for each in report.machines],
        "causes": list(report.causes),
        "machine_events": happenings(Topic.MACHINE, "event"),
        "crashes": happenings(Topic.CRASH, "daemon"),
        "actions": happenings(Topic.ACTION, "outcome"),
        "sources": sources,
        "notes": list(report.notes),
        "blind_spots": [blind_spot_json(spot) for spot in report.blind_spots],
    }
    return json.dumps(body, indent=2)


def _figures(tally: Tally) -> dict[str, object]:
    return {key: value for key, value in tally.items() if key not in ("name", "user")}
