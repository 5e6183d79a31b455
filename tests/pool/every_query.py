"""Run on the head: prints the answer to a query of each kind, and how often a standing one was answered."""

import asyncio
import json
from dataclasses import replace
from typing import NamedTuple

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.model.problem import Problem
from condortop.sources.ads.job import JOB
from condortop.sources.ads.query import CONFIG_ENTRY, Query, QuerySource
from condortop.sources.ads.table import Decoder, number, word


class Named(NamedTuple):
    name: str
    value: float | None


def named(expression):
    return Decoder(Named, name=word("Name", ""), value=number(expression))


JOBS = JOB.given(schedd="head", submit_host="head")
QUERIES = [
    Query("slots", QuerySource.COLLECTOR, named("TotalCpus * 2"), "PartitionableSlot"),
    Query("one slot", QuerySource.COLLECTOR, named("-Cpus"), limit=1),
    Query("submitters", QuerySource.COLLECTOR, named("RunningJobs"), kind="Submitter"),
    Query("accounting", QuerySource.COLLECTOR, named("PriorityFactor"), kind="Accounting"),
    Query("queue", QuerySource.QUEUE, JOBS, "JobStatus == 2", daemon="head.example.org"),
    Query("other job", QuerySource.QUEUE, JOBS, "JobStatus == 2", job="99.0"),
    Query("history", QuerySource.HISTORY, JOBS),
    Query("epochs", QuerySource.EPOCHS, JOBS),
    Query("priorities", QuerySource.PRIORITIES, named("PriorityFactor")),
    Query("config", QuerySource.CONFIG, CONFIG_ENTRY, kind="startd", daemon="exec1.example.org"),
    Query("nonsense", QuerySource.QUEUE, JOBS, "JobStatus =="),
    Query("nobody", QuerySource.CONFIG, CONFIG_ENTRY, kind="startd", daemon="-debug"),
]


async def main():
    engine, report = Engine(replace(Config(), collector_interval=1)), {}
    engine.open_local()
    async with engine:
        for query in QUERIES:
            try:
                answer = await engine.query(query)
                report[query.name] = {"rows": [row._asdict() for row in answer.rows], "cut": answer.cut}
            except Problem as problem:
                report[query.name] = {"why": problem.why}

        first, second = QUERIES[0], QUERIES[2]
        times = {first.name: set(), second.name: set()}

        def answered_thrice(query):
            def note(state):
                for each in (first, second):
                    times[each.name].add(each.answer(state.pool).time)
                return len(times[query.name] - {None}) >= 3

            return engine.until(note, 60)

        engine.queries.want("test", [first])
        report["repeats"] = await answered_thrice(first)
        engine.queries.want("test", [second])
        await engine.until(lambda state: second.answer(state.pool).time, 60)
        stopped_at = first.answer(engine.state.pool).time
        await answered_thrice(second)
        # One that was under way may still come.
        report["after its end"] = sum(time > stopped_at for time in times[first.name] - {None})
    print(json.dumps(report))


asyncio.run(main())
