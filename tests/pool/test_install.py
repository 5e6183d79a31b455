"""Each way to install gives a program that runs the demo and sees a real fault."""

import json

import pytest

from support.install import build_wheel, install, run
from support.pool import ROOT
from support.terminal import Terminal


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    return tmp_path_factory.mktemp("installed")


@pytest.fixture(scope="module")
def sources(outside):
    return {"wheel": build_wheel(outside), "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture(scope="module")
def stuck(new_pool, outside):
    """A pool, and the pid of its stuck starter."""
    with new_pool(bind=[outside]) as pool:
        yield pool, int(pool.fault("frozen-starter"))


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pip", "pipx", "uv"])
def test_an_installed_copy_runs_the_demo_and_the_real_pool(installer, source, sources, outside, stuck):
    pool, starter = stuck
    program = install(installer, sources[source], outside / f"{installer}-{source}")
    where = "import condortop.cli as cli; print(cli.__file__)"
    assert run(program.resolve().with_name("python"), "-c", where, cwd="/").startswith(str(outside))
    assert run(program, "--version", cwd="/").startswith("condortop ")

    with Terminal(["env", "-C", "/", program, "--demo"]) as terminal:
        terminal.shows("1 Map", "202 machines")
        terminal.press("q")
        terminal.shows("[exit 0]")

    done = pool.run("exec1", program, "check", "--json")
    assert done.returncode == 2, done.stdout + done.stderr
    assert ("stuck-starter", starter) in [(each["kind"], each["pid"]) for each in json.loads(done.stdout)["findings"]]
