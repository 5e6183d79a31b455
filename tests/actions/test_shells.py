"""What a shell is opened with, and when none is."""

import shlex
from dataclasses import replace

import pytest

from condortop.actions.shells import ShellRights, open_shell
from condortop.model.intent import Intent
from condortop.model.job_key import JobKey
from condortop.model.problem import Problem
from condortop.model.state import Mode
from condortop.model.verbs import Verb
from condortop.sources.ssh.settings import SshSettings
from support.planning import HEAD, ScriptedProbe

RIGHTS = ShellRights(read_only=False, sudo=False, ssh=SshSettings())
IN_JOB = Intent(Verb.SHELL_IN_JOB, jobs=(JobKey(HEAD, "1.0"),))
ON_NODE = Intent(Verb.SHELL, "exec2.example.org")


async def argv_of(intent, rights=RIGHTS, probe=None):
    opened = []

    async def run(shell):
        opened.append(shell.argv)
        return 0

    await open_shell(probe or ScriptedProbe("healthy"), intent, rights, run)
    return opened[0]


@pytest.mark.parametrize("intent", [IN_JOB, ON_NODE])
async def test_no_shell_opens_when_read_only_or_in_a_replay(intent):
    with pytest.raises(Problem, match="read-only"):
        await argv_of(intent, RIGHTS._replace(read_only=True))
    probe = ScriptedProbe("healthy")
    probe.state = replace(probe.state, mode=Mode.REPLAY)
    with pytest.raises(Problem, match="recording"):
        await argv_of(intent, probe=probe)


@pytest.mark.parametrize("name", ["-oProxyCommand=id", "a;id", "$(id)", "a b", "a\n", "a!b"])
async def test_a_name_from_an_ad_is_neither_an_option_nor_shell_syntax(name):
    for intent in (
        replace(ON_NODE, host=name),
        replace(IN_JOB, jobs=(JobKey(name, "1.0"),)),
        replace(IN_JOB, jobs=(JobKey(HEAD, name),)),
    ):
        with pytest.raises(Problem, match="name"):
            await argv_of(intent)


async def test_neither_a_job_nor_a_node_is_lent_the_ssh_agent():
    in_job, on_node = await argv_of(IN_JOB), await argv_of(ON_NODE)
    assert in_job == ["condor_ssh_to_job", "-ssh", "ssh -F /dev/null -a -x", "-name", HEAD, "1.0"]
    assert on_node[:2] + on_node[-2:] == ["ssh", "-oForwardAgent=no", "--", "exec2.example.org"]


async def test_from_afar_the_jobs_shell_goes_through_a_watched_machine_and_is_audited_there():
    probe = ScriptedProbe("healthy")
    remote = replace(probe.machine, key="admin@exec1", local=False)
    probe.state = replace(probe.state, machines={remote.key: remote})
    *ssh, command = await argv_of(IN_JOB, RIGHTS._replace(sudo=True), probe)
    assert ssh[-4:] == ["-l", "admin", "--", "exec1"]
    assert shlex.split(command) == ["sudo", *await argv_of(IN_JOB)]
    assert [(host, args["outcome"]) for host, _, args in probe.calls] == [(remote.key, "began"), (remote.key, "done")]
