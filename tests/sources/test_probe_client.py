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
from condortop.sources.remote import bundle
from condortop.sources.remote.bytecode import FEW_NODES, Bundles, NodePython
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


async def converse(argv, until_hello=False, bundles=None):
    pipe, heard = await SubprocessPipe.start(argv), []
    conversation = asyncio.ensure_future(ProbeClient(pipe, bundles or Bundles()).converse({}, heard.append))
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


def python_of(program):
    ask = "import importlib.util as u, sys; print('%d.%d' % sys.version_info[:2], u.MAGIC_NUMBER.hex())"
    return NodePython.named_in(b"condortop-probe-wanted " + subprocess.check_output([program, "-c", ask]))


async def after_a_few_nodes(folder, python):
    bundles = Bundles(str(folder))
    for _ in range(FEW_NODES):
        assert await bundles.for_node(python) == bundle.as_source()
    return bundles


@pytest.fixture(params=["ours", "3.6"])
def program(request):
    return sys.executable if request.param == "ours" else str(python36())


async def test_many_nodes_with_this_machines_python_are_sent_bytecode(tmp_path, program):
    python = python_of(program)
    (tmp_path / f"python{python.version}").symlink_to(os.path.realpath(program))
    bundles = await after_a_few_nodes(tmp_path, python)
    assert await bundles.for_node(python) != bundle.as_source()
    [hello] = await converse(ProbeCommand().argv(program), until_hello=True, bundles=bundles)
    assert hello["python"].startswith(python.version + ".")
    assert await bundles.for_node(python._replace(magic=b"else")) == bundle.as_source()


@pytest.mark.parametrize("script", [None, "exit 1", "echo nonsense"])
async def test_without_a_working_python_of_their_version_nodes_are_sent_the_source(tmp_path, script):
    python = python_of(sys.executable)
    if script:
        (tmp_path / f"python{python.version}").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / f"python{python.version}").chmod(0o755)
    assert await (await after_a_few_nodes(tmp_path, python)).for_node(python) == bundle.as_source()


@pytest.mark.parametrize("version", ["3.6/../../x", "3.123", "2.7", "3.6;id", ""])
def test_a_node_can_name_only_a_version_of_python(version):
    assert NodePython.named_in(f"condortop-probe-wanted {version} 330d0d0a".encode()) is None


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
