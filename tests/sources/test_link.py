"""However an attempt to reach a machine ends, its link says so."""

import asyncio
import sys

import pytest

from condortop.engine.config.settings import Config
from condortop.engine.engine import LOCAL, Engine
from condortop.model.machine import LinkState
from condortop.model.problem import Problem
from condortop.sources.remote import machine, source
from condortop.sources.remote.local import LocalTransport, SubprocessPipe


async def link_becomes(engine, wanted):
    assert await engine.until(lambda state: state.machines and state.machines[LOCAL].link.state is wanted, 60)
    return engine.state.machines[LOCAL].link


@pytest.mark.parametrize("error", [TypeError("a library has changed"), asyncio.CancelledError()], ids=repr)
@pytest.mark.parametrize(("owner", "method"), [(LocalTransport, "open"), (SubprocessPipe, "read")])
async def test_an_unexpected_exception_takes_the_link_down_until_a_retry_works(monkeypatch, owner, method, error):
    async def fail(*_):
        raise error

    monkeypatch.setattr(owner, method, fail)
    engine = Engine(Config())
    engine.open_local()
    async with engine:
        link = await link_becomes(engine, LinkState.DOWN)
        assert f"a fault in condortop ({type(error).__name__}" in link.why
        assert any(spot.blocking and link.why in spot.why for spot in engine.state.blind_spots)
        with pytest.raises(Problem, match="cannot be reached: a fault in condortop"):
            await engine.ask(LOCAL, machine.REFRESH, {})
        monkeypatch.undo()
        engine.refresh()
        await link_becomes(engine, LinkState.UP)


async def test_a_probe_that_never_greets_is_given_up(monkeypatch):
    async def start_a_silent_program(*_):
        return await SubprocessPipe.start([sys.executable, "-c", "import sys; sys.stdin.read()"])

    monkeypatch.setattr(LocalTransport, "open", start_a_silent_program)
    monkeypatch.setattr(source, "HELLO_DEADLINE", 0.1)
    engine = Engine(Config())
    engine.open_local()
    async with engine:
        assert "the probe did not start" in (await link_becomes(engine, LinkState.DOWN)).why
