"""The self-contained archive, on a node that has no Python and no network."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from condortop.cli.arguments import build_parser, commands_of
from support.install import run
from support.pool import ROOT
from support.terminal import Terminal

PLACE = "/srv/any where"
PROGRAM = "/usr/local/bin/condortop"


@pytest.fixture(scope="module")
def node(new_pool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    archive = Path(run(sys.executable, "scripts/make_archive.py", "--out-dir", folder, cwd=ROOT).splitlines()[-1])
    with new_pool() as pool:
        unpack = f"mkdir '{PLACE}'; tar -xzC '{PLACE}'; ln -s '{PLACE}/condortop/bin/condortop' {PROGRAM}"
        subprocess.run(pool.argv("exec1", "sh", "-ec", unpack), input=archive.read_bytes(), check=True)
        pool.sh("exec1", "rm -r /usr/bin/python3* /usr/lib/python3*")
        for bound in dict.fromkeys([sys.base_prefix, str(ROOT)]):
            pool.sh("exec1", f"umount -l {bound}")
        yield pool


def test_anyone_can_run_the_demo(node):
    with Terminal(node.argv("exec1", "env", "PYTHONHOME=/nowhere", PROGRAM, "--demo", user="bob")) as terminal:
        terminal.shows("REPLAY", "Findings")
        terminal.press("q")
        terminal.shows("[exit 0]")


def test_the_man_page_has_every_command_and_option(node):
    page = node.sh("exec1", f"cat '{PLACE}/condortop/share/man/man1/condortop.1'").replace("\\-", "-")
    commands = commands_of(build_parser())
    options = {flag for each in commands.values() for action in each._actions for flag in action.option_strings}
    assert [word for word in [*commands, *options - {"-h", "--help"}] if word not in page] == []


def test_check_finds_a_stuck_starter_and_kill_saves_its_result(node):
    starter = node.fault("frozen-starter")
    for user in ("bob", "root"):
        done = node.run("exec1", PROGRAM, "check", "--json", user=user)
        assert done.returncode == 2, done.stdout + done.stderr
        assert ("stuck-starter", int(starter)) in [
            (each["kind"], each["pid"]) for each in json.loads(done.stdout)["findings"]
        ]
    done = node.run("exec1", PROGRAM, "kill", starter, "--yes", "--even-if-stopped")
    assert done.returncode == 0, done.stdout + done.stderr
    assert node.sh("exec1", "cat /var/lib/condortop/rescue/*/files/result.txt") == "the answer is 42"
    assert f"CONDORTOP = {PROGRAM}" in node.sh("exec1", f"{PROGRAM} cron-config")
