"""Run on a node as `WORDS ARGS...`: is `check --json --for 60 ARGS...`, but it stops at the awaited answer.

WORDS is JSON: a list that holds each word's alternatives. With `--harm-only`, no cause is known: only the rules that
follow jobs and machines through their stages run.
"""

import asyncio
import json
import sys

from condortop.cli.arguments import parse
from condortop.cli.output import as_json, exit_code
from condortop.diagnosis import runner
from condortop.diagnosis.causes import table
from condortop.engine.config.settings import load_config
from condortop.engine.opening import build_engine
from condortop.model.finding import KindName, Severity

PATIENCE = 120  # twice the promised time, for a machine that runs several pools
HARMS = {"stage-failure", "job-held", "missing-node", "stale-slot", "daemon-down"}


def forget_every_cause():
    rules = [
        rule if any(kind.name in HARMS for kind in rule.kinds) else rule._replace(judge=lambda *_: ())
        for rule in runner.built_in_rules()
    ]
    runner.built_in_rules = lambda: rules
    table.CAUSES = ()


def has_answer(state, words):
    grave = [each for each in state.findings if each.active and each.severity is not Severity.INFO]
    explained = [each for each in grave if each.kind != KindName.UNEXPLAINED_ERROR]
    said = " ".join(f"{each.host} {each.subject} {each.summary}" for each in explained).lower()
    is_named = all(any(word.lower() in said for word in alternatives) for alternatives in words)
    return is_named and sum(each.caused_by is None for each in grave) <= 2


async def main(words, *args):
    if "--harm-only" in args:
        forget_every_cause()
    options = parse(["check", *(arg for arg in args if arg != "--harm-only")])
    async with build_engine(options, load_config(options.config)) as engine:
        await engine.until(lambda state: has_answer(state, json.loads(words)), PATIENCE)
        print(as_json(engine.state))
        return exit_code(engine.state)


sys.exit(asyncio.run(main(*sys.argv[1:])))
