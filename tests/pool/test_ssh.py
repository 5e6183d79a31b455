"""From head to the nodes, through their real OpenSSH."""

import json
import shlex

import pytest

from support.needs import find_python36, python36
from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until

NO_KEYS = "UserKnownHostsFile ~/.ssh/known_hosts\nGlobalKnownHostsFile /dev/null"


@pytest.fixture(scope="module")
def shared(new_pool):
    python = find_python36()
    with new_pool([python.parents[1]] if python else []) as pool:
        pool.submit("exec sleep 86400", node="exec1")
        wait_until(lambda: pool.pids("exec1", "condor_starter"), "the job")
        yield pool


class Bob:
    """A user on head whose set-up each test starts afresh."""

    def __init__(self, pool):
        self.pool = pool
        pool.sh("head", "rm -rf .ssh/config .ssh/known_hosts .ssh/other* .config; mkdir -p .config/condortop", "bob")

    def ssh_config(self, text):
        self.pool.sh("head", "umask 077; cat >.ssh/config", "bob", text + "\n")

    def settings(self, **values):
        lines = ["[ssh]", *(f"{name} = {json.dumps(value)}" for name, value in values.items())]
        self.pool.sh("head", "cat >.config/condortop/config.toml", "bob", "\n".join(lines) + "\n")

    def unseen(self, *hosts, options=()):
        """Why those hosts could not be checked; empty when they were."""
        code, report = self.pool.check("head", *(f"--host={host}" for host in hosts), *options, user="bob")
        return " ".join(spot["why"] for spot in report["blind_spots"]) if code == 3 else ""

    def terminal(self, *args):
        return Terminal(self.pool.argv("head", CONDORTOP, *args, user="bob"))


@pytest.fixture
def bob(shared):
    return Bob(shared)


def second_sshd(pool, port, *options):
    pool.sh("exec1", shlex.join(["/usr/sbin/sshd", "-p", str(port), *(f"-o{option}" for option in options)]))


def probe_processes(pool, node):
    return pool.run(node, "pgrep", "-af", "[s]ys.stdin.buffer").stdout.splitlines()


@pytest.mark.parametrize("client", ["builtin", "system"])
def test_proxy_jump_and_nothing_left_behind(bob, client):
    pool = bob.pool
    bob.settings(client=client)
    second_sshd(pool, 2201, "ListenAddress=192.0.2.11", "AllowUsers=*@192.0.2.12")
    bob.ssh_config("Host inner direct\nHostName exec1\nPort 2201\nHost inner\nProxyJump exec2")
    pool.sh("exec1", "touch /run/before")
    assert bob.unseen("inner") == ""
    assert "Authentication failed" in bob.unseen("direct")
    wait_until(lambda: not probe_processes(pool, "exec1"), "the probe to end")
    assert pool.sh("exec1", "find /home /tmp /var/tmp /dev/shm -newer /run/before -user bob") == ""


@pytest.mark.parametrize("client", ["builtin", "system"])
def test_an_unknown_key_is_refused_without_a_terminal_and_offered_on_one(bob, client):
    bob.settings(client=client)
    bob.ssh_config(NO_KEYS)
    assert "is unknown" in bob.unseen("exec1")
    fingerprint = bob.pool.sh("exec1", "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub").split()[1]
    with bob.terminal("check", "--host", "exec1") as terminal:
        terminal.shows(fingerprint, "(yes/no)")
        terminal.type("yes\n")
        terminal.shows("OK: nothing wrong on exec1.example.org", "[exit 0]")
    bob.pool.sh("head", "ssh -oBatchMode=yes exec1 true", "bob")


@pytest.mark.parametrize("client", ["builtin", "system"])
def test_a_changed_key_is_refused_even_on_a_terminal(bob, client):
    bob.settings(client=client)
    bob.ssh_config(f"{NO_KEYS}\nStrictHostKeyChecking no")
    bob.pool.sh("head", 'echo "exec1 $(cat .ssh/id_ed25519.pub)" >.ssh/known_hosts', "bob")
    with bob.terminal("check", "--host", "exec1") as terminal:
        terminal.shows("The host key of exec1 has changed", "[exit 3]")


def test_the_screen_asks_for_the_key_and_the_password(bob):
    pool = bob.pool
    pool.sh("exec1", "echo 'bob:[b]sesame' | chpasswd")
    second_sshd(pool, 2202, "PubkeyAuthentication=no", "PasswordAuthentication=no", "KbdInteractiveAuthentication=yes")
    bob.ssh_config(NO_KEYS)
    with bob.terminal() as terminal:
        terminal.shows("head.example.org")
        terminal.press("o")
        terminal.shows("Open a host")
        terminal.type("exec1:2202\r")
        terminal.shows("Unknown host key", "SHA256:")
        terminal.type("yes\r")
        terminal.shows("Password of bob")
        terminal.type("wrong\r")
        terminal.shows("not accepted")
        terminal.type("[b]sesame")
        assert "sesame" not in terminal.shows("•" * 9)
        terminal.press("Enter")
        terminal.shows("as bob", "sleep 86400")


def test_a_key_with_a_passphrase_and_a_certificate(bob):
    pool = bob.pool
    authority = pool.sh(
        "head",
        "cd .ssh; ssh-keygen -qt ed25519 -N '' -f other-ca; ssh-keygen -qt rsa -N sesame -f other;"
        "ssh-keygen -qs other-ca -I bob -n bob other.pub; cat other-ca.pub",
        "bob",
    )
    pool.sh("exec1", "cat >/etc/ssh/authority", stdin=authority + "\n")
    second_sshd(pool, 2203, "AuthorizedKeysFile=none", "TrustedUserCAKeys=/etc/ssh/authority")
    bob.ssh_config("IdentityFile ~/.ssh/other\nPort 2203")
    with bob.terminal("check", "--host", "exec1") as terminal:
        terminal.shows("Passphrase of /home/bob/.ssh/other")
        terminal.type("sesame\n")
        assert "sesame" not in terminal.shows("[exit 0]")


def test_tcsh_with_a_banner_and_a_chatty_start_up_file(bob):
    pool = bob.pool
    pool.sh("exec1", "echo 'Authorised use only' >/etc/banner; chsh -s /usr/bin/tcsh bob")
    pool.sh("exec1", "echo 'echo -n {Welcome}; stty sane; set noclobber' >.cshrc", "bob")
    second_sshd(pool, 2204, "Banner=/etc/banner")
    try:
        assert bob.unseen("exec1:2204") == ""
    finally:
        pool.sh("exec1", "chsh -s /bin/bash bob")


def test_each_failure_names_its_cause(bob):
    why = bob.unseen("nowhere", "192.0.2.99", "198.51.100.1", "exec1:2299", "alice@exec1", "a;b", "exec2")
    for cause in (
        "The name nowhere does not resolve",
        "No route to 192.0.2.99",
        "No route to 198.51.100.1",
        "exec1 refused the connection on port 2299",
        "Authentication failed for alice@exec1",
        "'a;b' is not a host name",
    ):
        assert cause in why
    assert "to exec2" not in why


def test_sudo_and_a_fixed_command(bob):
    pool = bob.pool
    assert "sudo wants a password on exec2" in bob.unseen("exec2", options=["--sudo"])
    program = pool.condortop("head", "probe").stdout
    pool.sh("exec2", "cd /usr/local/bin; cat >condortop-probe; chmod 755 condortop-probe", stdin=program)
    rule = "echo 'bob ALL=(root) NOPASSWD: {}' >/etc/sudoers.d/bob"
    try:
        pool.sh("exec2", rule.format("/usr/local/bin/condortop-probe"))
        assert "sudo wants a password" in bob.unseen("exec2", options=["--sudo"])
        bob.settings(probe_command="/usr/local/bin/condortop-probe")
        assert bob.unseen("exec2", options=["--sudo"]) == ""
        bob.settings()
        pool.sh("exec2", rule.format("/usr/bin/python3"))
        with bob.terminal("exec2", "--sudo") as terminal:
            terminal.shows("exec2.example.org", "as root")
    finally:
        pool.sh("exec2", "rm /etc/sudoers.d/bob")


def test_a_control_master_spares_the_login(bob):
    pool = bob.pool
    bob.settings(client="system")
    bob.ssh_config("ControlPath ~/.ssh/other-socket\nPubkeyAuthentication no")
    assert "Authentication failed" in bob.unseen("exec1")
    pool.sh("head", "ssh -fNM -oPubkeyAuthentication=yes exec1 </dev/null >/dev/null 2>&1", "bob")
    try:
        assert bob.unseen("exec1") == ""
    finally:
        pool.sh("head", "ssh -O exit exec1", "bob")


def test_a_node_whose_only_python_is_3_6(shared):
    pool, python = shared, python36()
    pool.sh("exec1", "mkdir /root/hidden; mv /usr/bin/python3* /root/hidden")
    starter = pool.pids("exec1", "condor_starter")[0]
    try:
        code, report = pool.check("head", "--host", "exec1")
        assert code == 3
        assert "exec1 has no Python 3.6 or later" in report["blind_spots"][0]["why"]
        pool.sh("exec1", f"ln -s {python} /usr/libexec/platform-python; kill -STOP {starter}")
        code, report = pool.check("head", "--host", "exec1")
        assert [(each["kind"], each["pid"]) for each in report["findings"]] == [("stuck-starter", starter)]
        assert report["blind_spots"] == []
        story = json.loads(pool.condortop("head", "why", "1.0", "--json").stdout)
        assert ("exec1.example.org", "StartLog") in {(each["host"], each["source"]) for each in story["timeline"]}
    finally:
        pool.sh("exec1", f"kill -CONT {starter}; mv /root/hidden/* /usr/bin; rm -f /usr/libexec/platform-python")


def test_a_crowd_of_hosts_loses_none_to_max_startups(bob):
    second_sshd(bob.pool, 2205, "MaxStartups=3")
    bob.ssh_config("Host node*\nHostName exec1\nPort 2205")
    bob.settings(handshakes=3)
    assert bob.unseen(*(f"node{number}" for number in range(15))) == ""


def test_enter_on_a_machine_of_the_pool_opens_it(bob):
    with bob.terminal() as terminal:
        terminal.shows("exec1", "LOOKED INTO")
        terminal.press("Enter")
        terminal.shows("Processes on exec1", "sleep 86400")
