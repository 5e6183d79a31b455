"""The real probe, and programs that only pretend to be one, behind a real pipe."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from condortop.cli.main import main
from condortop.engine.config.settings import Config
from condortop.engine.engine import LOCAL, Engine
from condortop.model.machine import LinkState
from condortop.model.problem import Problem
from condortop.sources.remote.client import ProbeClient, ProbeCommand
from condortop.sources.remote.local import SubprocessPipe
from condortop.sources.remote.protocol import Call, Effect
from condortop.sources.waiting import cancel_and_wait
from support.needs import python36
from support.waiting import eventually


class Hellos(list):
    def on_message(self, key, message):
        if message["type"] == "hello":
            self.append(message)

    def on_reply(self, *_):
        pass


async def converse(argv, until_hello=False):
    pipe, heard = await SubprocessPipe.start(argv), []
    conversation = asyncio.ensure_future(ProbeClient(pipe).converse({}, heard.append))
    try:
        await (eventually(lambda: heard) if until_hello else conversation)
        return heard
    finally:
        await cancel_and_wait(conversation)
        await pipe.close()


async def test_a_probe_that_dies_is_started_again_and_the_last_one_ends_with_the_engine():
    engine, hellos = Engine(Config()), Hellos()
    engine.taps.append(hellos)
    engine.open_local()
    async with engine:
        await eventually(lambda: hellos)
        with pytest.raises(Problem, match="no call"):
            await engine.ask(LOCAL, Call("machine.nothing", Effect.LOOKS), {})
        os.kill(hellos[0]["pid"], signal.SIGKILL)
        assert await engine.until(
            lambda state: state.machines and state.machines[LOCAL].link.state is LinkState.DOWN, 60
        )
        assert engine.state.blind_spots[0].blocking
        await eventually(lambda: len(hellos) == 2)
    await eventually(lambda: not os.path.exists(f"/proc/{hellos[1]['pid']}"))


async def test_a_login_scripts_chatter_is_passed_over():
    argv = [
        "sh",
        "-c",
        "echo '{ welcome }'; printf 'no newline'; exec \"$@\"",
        "sh",
        *ProbeCommand().argv(sys.executable),
    ]
    assert (await converse(argv, until_hello=True))[0]["type"] == "hello"


@pytest.fixture(params=["ours", "3.6"])
def program(request):
    return sys.executable if request.param == "ours" else str(python36())


async def test_the_probe_is_sent_down_the_pipe(program):
    [hello] = await converse(ProbeCommand().argv(program), until_hello=True)
    assert hello["python"] in subprocess.check_output([program, "-V"], text=True)


async def test_the_probe_as_one_file(tmp_path, capsys, program):
    assert main(["probe"]) == 0
    (tmp_path / "probe").write_text(capsys.readouterr().out)
    [hello] = await converse([program, "-I", "-S", str(tmp_path / "probe")], until_hello=True)
    assert hello["python"] in subprocess.check_output([program, "-V"], text=True)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo broken >&2; exit 7", "status 7: broken"),
        ("yes", "more than any probe would"),
        ("echo condortop-probe-ready; tr '\\0' x </dev/zero | head -c 40000000", "more than any probe would"),
        ("echo condortop-probe-ready; echo '{nonsense'", "not a message"),
        ("echo condortop-probe-ready; echo '{\"time\": NaN}'", "not a message"),
        ('echo condortop-probe-ready; echo \'{"type": "hello", "protocol": 1}\'', "another release"),
    ],
)
async def test_what_is_no_probe_is_refused_with_its_cause(script, cause):
    with pytest.raises(Problem, match=cause):
        await converse(["sh", "-c", script.replace("yes", "yes | head -c 2000000")])
