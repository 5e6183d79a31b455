"""Plans and runs several actions at once from one condortop on head. Run as a script there, it does the work."""

import asyncio
import dataclasses
import json
import sys


def act_on_many(pool, wishes, nodes=("exec1",)):
    """`wishes` gives by name an intent's fields, with `pid` for its process. Returns each one's plan and outcome."""
    done = pool.run("head", sys.executable, "-I", __file__, *nodes, stdin=json.dumps(wishes), timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


async def _drive(nodes, wishes):
    from condortop.actions.planner import make_plan
    from condortop.actions.runner import Execution
    from condortop.engine.config.settings import Config
    from condortop.engine.engine import Engine
    from condortop.model.intent import Intent, Verb

    async def plan_for(verb, host, pid=None, **fields):
        machine = engine.state.machine(f"{host}.example.org")
        process = machine.processes[pid].key if pid else None
        return await make_plan(engine, Intent(Verb(verb), machine.name, process, **fields))

    async def carry_out(plan):
        outcome = None if plan.obstacle else await Execution(engine, plan, lambda _: None).run()
        return {"plan": dataclasses.asdict(plan), "outcome": outcome and dataclasses.asdict(outcome)}

    async with Engine(Config()) as engine:
        keys = [engine.open_local(), *map(engine.open_host, nodes)]
        await engine.until(lambda s: all(key in s.machines and s.machines[key].complete for key in keys), 60)
        plans = [await plan_for(**wish) for wish in wishes.values()]
        return dict(zip(wishes, await asyncio.gather(*map(carry_out, plans)), strict=True))


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_drive(sys.argv[1:], json.load(sys.stdin))), default=sorted))
