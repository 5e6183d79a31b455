"""`condortop report`: what a mailing list would ask for, in one file without secrets."""

import argparse
import asyncio
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ...engine.config.settings import Config
from ...model.finding import Finding
from ...model.log import LogRecord
from ...model.problem import Problem
from ...model.text import counted, printable, size
from ...sources.files.source import FileSource
from ..output import headline
from .anonymize import Anonymizer
from .bundle import Bundle, ReportFile
from .excerpts import choose, findings_in, log_files
from .gather import Gathered, gather
from .summary import summary


def run(options: argparse.Namespace, config: Config) -> int:
    inputs: list[str] = list(options.logs or ())
    if options.replay:
        inputs.append(options.replay)
    with ReportFile(options.output, inputs) as destination:
        gathered = asyncio.run(gather(options, config))
        expected = findings_in(gathered.records, config.tuning)
        logs = log_files(choose(gathered, expected, config.tuning))
        bundle = Bundle(summary(gathered, logs, options.anonymize), logs)
        if options.anonymize:
            bundle = _anonymized(bundle, gathered)
        draft = destination.draft(bundle)
        differs = bool(logs) and _tally(asyncio.run(_read_back(draft, config))) != _tally(expected)
        written = destination.publish()
    told = sys.stderr if destination.is_stdout else sys.stdout
    stretches = counted(len(logs), "log")
    print(printable(f"Wrote {options.output} ({size(written)}, with stretches of {stretches})."), file=told)
    print(printable(headline(gathered.state)), file=told)
    kept = "Users and hosts are named (see --anonymize)"
    if options.anonymize:
        kept = "Paths and job arguments remain"
    print(f"Known kinds of secrets are masked. {kept}: read it before you send it.", file=told)
    if differs:
        print("Warning: `check --logs` on the report does not give quite the findings of the logs.", file=sys.stderr)
    return 3 if any(spot.blocking for spot in gathered.state.blind_spots) else 0


def _anonymized(bundle: Bundle, gathered: Gathered) -> Bundle:
    anonymizer = Anonymizer(gathered.users(), gathered.hosts())
    for text in (bundle.summary, *(log.text for log in bundle.logs)):
        anonymizer.learn(text)
    logs = [
        log._replace(
            host=anonymizer.host(log.host) if log.host else log.host,
            name=anonymizer.apply(log.name),
            text=anonymizer.apply(log.text),
        )
        for log in bundle.logs
    ]
    return Bundle(anonymizer.apply(bundle.summary), logs)


async def _read_back(path: Path, config: Config) -> tuple[Finding, ...]:
    records: list[LogRecord] = []
    try:
        await FileSource([str(path)], None, slots=False).scan(None, records.extend)
    except Problem:
        return ()
    return findings_in(records, config.tuning)


def _tally(findings: Iterable[Finding]) -> Counter[tuple[str, str | None, int]]:
    """Counts the findings by what anonymizing does not change: their kind, job and count."""
    return Counter((finding.kind, finding.job.id if finding.job else None, finding.count) for finding in findings)
