"""Plans and runs several actions at once from one condortop on head. Run as a script there, it does the work."""

import asyncio
import json
import runpy
import sys
from pathlib import Path


def act_on_many(pool, wishes, nodes=("exec1",), at_once=0):
    """`wishes` gives by name an intent's fields, with `pid` for its process. Returns each one's plan and outcome.

    All plans are made before any runs, unless only so many are to be under way `at_once`.
    """
    argv = [sys.executable, "-I", __file__, at_once, *nodes]
    done = pool.run("head", *argv, stdin=json.dumps(wishes), timeout=900)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


async def _drive(at_once, nodes, wishes):
    from condortop.actions.planner import make_plan
    from condortop.actions.runner import Execution
    from condortop.engine.config.settings import Config
    from condortop.engine.engine import Engine
    from condortop.model.plan import Choices

    acting = runpy.run_path(str(Path(__file__).with_name("acting.py")))
    turns = asyncio.Semaphore(at_once)

    async def plan_for(choices=None, **fields):
        return await make_plan(engine, acting["intent_from"](engine.state, **fields), Choices(**choices or {}))

    async def carry_out(plan):
        outcome = None if plan.obstacle else await Execution(engine, plan, lambda _: None).run()
        return acting["as_json"]({"plan": plan, "outcome": outcome})

    async def in_turn(wish):
        async with turns:
            return await carry_out(await plan_for(**wish))

    async with Engine(Config()) as engine:
        keys = [engine.open_local(), *map(engine.open_host, nodes)]
        await engine.until(lambda s: all(key in s.machines and s.machines[key].complete for key in keys), 60)
        if at_once:
            work = map(in_turn, wishes.values())
        else:
            work = map(carry_out, [await plan_for(**wish) for wish in wishes.values()])
        return dict(zip(wishes, await asyncio.gather(*work), strict=True))


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_drive(int(sys.argv[1]), sys.argv[2:], json.load(sys.stdin)))))
