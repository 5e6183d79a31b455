"""Our reader of ssh's configuration, with `ssh -G` as the judge."""

import getpass
import shutil

import pytest

from condortop.model.problem import Problem
from condortop.sources.ssh.config_files import read_config_files
from condortop.sources.ssh.resolving import resolve
from condortop.sources.ssh.route import Target
from condortop.sources.ssh.settings import SshSettings

CONFIGS = {
    "nothing": "# a comment\n\n",
    "first value": "Host node1\n  User a\nHost *\n  User b\n  Port 2200",
    "patterns": "Host node? !node2\nUser a\nHost other no*2\nUser b\nHost [n]ode1\nPort 9",
    "spelling": 'hOsTnAmE=%h.Example.org\nUser = "a" # note\n\tPort\t2200\nBatchMode Yes\nHostKeyAlias a#b',
    "keys add up": 'IdentityFile ~/a\nHost node1\nIdentityFile "/b c/%h"\nIdentityFile ~/a\nIdentitiesOnly yes',
    "known hosts": 'UserKnownHostsFile /a "/b c" ~/d\nGlobalKnownHostsFile none\nStrictHostKeyChecking yes',
    "one proxy": "Host node1\nProxyJump bob@gate:23,inner\nHost *\nProxyCommand nc -w '1 0' %h %p # kept\nProxyJump x",
    "for openssh": "Host node1\nRevokedHostKeys /revoked",
    "old name": "ChallengeResponseAuthentication no",
    "include": "Host node1\nInclude {folder}/*.conf {folder}/missing\nUser after\nHost *\nUser last",
    "match host": "HostName %h.org\nMatch host NODE1.org,x !user dave\nPort 1\nMatch all\nPort 3",
    "match original": "HostName real\nMatch originalhost node2\nPort 2",
    "match local user": "Match localuser {me}\nUser a\nMatch !localuser {me}\nPort 9",
    "match exec": 'Match exec "test %h = node1"\nUser a\nMatch host x exec "touch {folder}/ran"\nUser b',
    "match final": "Host node1\nHostName real\nMatch final host real\nUser late\nHost real\nPort 9",
}


def meaning(route):
    return {
        "address": (route.host, route.port, route.user, route.text("hostkeyalias")),
        "proxy": (route.text("proxyjump"), route.text("proxycommand")),
        "keys": [path for path in route.identity_files() if "/.ssh/id_" not in path],
        "known hosts": route.known_hosts_files(),
        "switches": [route.enabled(name, False) for name in ("batchmode", "identitiesonly")],
        "challenges": route.enabled("kbdinteractiveauthentication", True),
        "host keys": (route.strict, route.needs_openssh),
    }


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs OpenSSH's client")
@pytest.mark.parametrize("name", CONFIGS)
async def test_a_configuration_means_what_it_means_to_ssh(tmp_path, name):
    (tmp_path / "a.conf").write_text("Port 2201\nHost elsewhere\nUser never\n")
    (tmp_path / "b.conf").write_text("Port 2202\nBatchMode yes\n")
    config = tmp_path / "config"
    known_hosts = "\nHost *\nUserKnownHostsFile /known\n"  # ssh takes its home folder from the account, not from $HOME
    config.write_text(CONFIGS[name].format(folder=tmp_path, me=getpass.getuser()) + known_hosts)
    for target in map(Target.parse, ["node1", "node2", "dave@node1:2222"]):
        by_ssh = await resolve(target, SshSettings(config_file=str(config)))
        assert meaning(read_config_files(target, str(config))) == meaning(by_ssh), target
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("Port many", "'many' is not a port"),
        ('User "a', "No closing quotation"),
        ("User", "the keyword lacks its value"),
        ("Match host", "Match host lacks its argument"),
        ("Match localnetwork 127.0.0.0/8", "Match localnetwork needs OpenSSH's client"),
        ("Include {config}", "the Includes lead in a circle"),
    ],
)
def test_a_line_that_cannot_be_followed_is_named(tmp_path, line, why):
    config = tmp_path / "config"
    config.write_text(f"# first\n{line.format(config=config)}\n")
    with pytest.raises(Problem, match=f"config line 2: {why}"):
        read_config_files(Target("node"), str(config))


def test_a_named_file_must_exist_and_the_usual_one_need_not(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(Problem, match="missing: No such file"):
        read_config_files(Target("node"), "~/missing")
    assert read_config_files(Target("node"), "").host == "node"
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh" / "config").write_text("Include more\n")
    (tmp_path / ".ssh" / "more").write_text("HostName real\n")
    assert read_config_files(Target("node"), "").host == "real"
