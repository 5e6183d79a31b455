import asyncio
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from condortop.model.problem import Problem
from condortop.sources.remote.bundle import probe_program
from condortop.sources.remote.client import Final, ProbeClient, ProbeCommand
from condortop.sources.ssh.route import Target
from support.pool import CONDORTOP
from support.ssh import User

RELAY = """
import os, socket, sys, threading
print("relay: connecting", file=sys.stderr, flush=True)
line = socket.create_connection((sys.argv[1], sys.argv[2]))
def forward():
    while data := os.read(0, 65536):
        line.sendall(data)
    os._exit(0)
threading.Thread(target=forward, daemon=True).start()
while data := line.recv(65536):
    os.write(1, data)
"""


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("exec1.example.org", ("exec1.example.org", None, None)),
        ("bob@exec1:2222", ("exec1", "bob", 2222)),
        ("bob@example.org@exec1", ("exec1", "bob@example.org", None)),
        ("2001:db8::1", ("2001:db8::1", None, None)),
        ("ssh://bob@[::1]:22", ("::1", "bob", 22)),
    ],
)
def test_host_names(text, target):
    assert Target.parse(text) == target


@pytest.mark.parametrize(
    "name", ["-oProxyCommand=touch {}", "a;touch {}", "$(touch {})", "`touch {}`@a", "a\ntouch {}", "-a@b", "", "a:0"]
)
async def test_a_name_from_an_ad_is_never_an_option_or_shell_syntax(site, name):
    site.configure("ProxyCommand echo %h %r")
    with pytest.raises(Final, match="is not a host name"):
        await site.hello(name.format(site.folder / "touched"))
    assert not (site.folder / "touched").exists()


@pytest.mark.parametrize("command", [("ssh",), ("no-openssh-here",)])
async def test_aliases_users_and_includes(builtin_site, command):
    site = builtin_site
    (site.folder / "more").write_text(f"Host big\nHostName 127.0.0.1\nPort {site.port}\nUser erin\n")
    site.configure(f"Include {site.folder}/more")
    async with site.serving():
        await site.hello("big", command=command)
    assert site.logins == ["erin"]


async def test_a_broken_configuration_is_named(site):
    site.configure("Port many")
    with pytest.raises(Problem, match="line 1"):
        await site.hello()


async def test_algorithms_that_we_lack_are_passed_over_but_never_replaced(builtin_site):
    site, no_ssh = builtin_site, ("no-openssh-here",)
    async with site.serving():
        site.configure("Ciphers from-the-future,aes256-ctr")
        await site.hello(command=no_ssh)
        site.configure("Ciphers from-the-future")
        with pytest.raises(Final, match="none of the ciphers"):
            await site.hello(command=no_ssh)


@pytest.mark.parametrize(
    ("line", "logs_in"),
    [
        ("HostKeyAlgorithms -ssh-ed*", False),
        ("HostKeyAlgorithms -ecdsa*", True),
        ("HostKeyAlgorithms +ssh-rsa", True),
        ("HostKeyAlgorithms ^rsa-sha2-512", True),
        ("HostKeyAlgorithms rsa-sha2-512", False),
        ("PubkeyAcceptedAlgorithms -ssh-ed25519", False),
        ("PubkeyAcceptedKeyTypes ssh-ed*", True),
        ("Ciphers 3des-cbc", False),
        ("Ciphers +3des-cbc,from-the-future", True),
        ("KexAlgorithms diffie-hellman-group1-sha1", False),
        ("KexAlgorithms curve25519-sha256\nGSSAPIKeyExchange yes\nCompression yes", True),
    ],
)
async def test_lists_of_algorithms_hold_with_no_ssh_program(builtin_site, line, logs_in):
    builtin_site.configure(line)
    async with builtin_site.serving():
        with suppress(Problem):
            await builtin_site.hello(command=("no-openssh-here",))
    assert builtin_site.logins == ["carol"] * logs_in


async def test_check_reaches_a_host_with_no_ssh_program(builtin_site):
    site = builtin_site
    (site.folder / "condortop.toml").write_text(f'[ssh]\nconfig_file = "{site.folder}/config"\n')
    argv = [CONDORTOP, "check", "--json", "--host", "node", "--config", site.folder / "condortop.toml"]
    async with site.serving():
        done = await asyncio.to_thread(subprocess.run, argv, env={"PATH": str(site.folder)}, capture_output=True)
    assert site.logins == ["carol"], done
    assert b"a fault in condortop" not in done.stdout + done.stderr


async def test_hosts_share_their_jump_host(builtin_site):
    site = builtin_site
    site.configure("Host node*", "ProxyJump gate@jump")
    async with site.serving():
        user = User()
        await asyncio.gather(*(site.hello(f"node{number}", user) for number in range(3)))
        assert site.logins == ["gate", "carol", "carol", "carol"]
        await site.hello("node", user)
    assert site.logins[4:] == ["gate", "carol"], "the jump host is left with its last user"


async def test_a_failure_says_on_which_side_of_the_jump_host_it_is(builtin_site):
    site, closed = builtin_site, builtin_site.reserve_port()
    site.configure("Host node1", f"ProxyJump jump:{closed}", "Host node2", "ProxyJump jump", f"Port {closed}")
    async with site.serving():
        with pytest.raises(Problem, match=r"refused .*\(jump host jump:"):
            await site.hello("node1")
        with pytest.raises(Problem) as beyond:
            await site.hello("node2")
    assert "(jump host" not in beyond.value.why


async def test_jump_hosts_in_a_circle(builtin_site):
    builtin_site.configure("Host node1", "ProxyJump node2:1", "Host node2", "ProxyJump node1:2")
    with pytest.raises(Problem, match="circle"):
        await builtin_site.hello("node1")


async def test_a_proxy_command_that_talks(site):
    (site.folder / "relay.py").write_text(RELAY)
    site.configure(f"ProxyCommand {sys.executable} {site.folder}/relay.py %h %p")
    async with site.serving():
        assert (await site.hello())["type"] == "hello"


async def test_a_proxy_command_that_fails_is_quoted(builtin_site):
    builtin_site.configure("ProxyCommand sh -c 'echo token expired >&2'")
    with pytest.raises(Problem, match="ProxyCommand failed: token expired"):
        await builtin_site.hello()


async def test_a_closed_port(site):
    with pytest.raises(Problem, match=f"refused the connection on port {site.port}") as failure:
        await site.hello()
    assert not isinstance(failure.value, Final)


async def test_a_server_that_turns_us_away_is_tried_again(site):
    turned_away = asyncio.Event()

    def turn_away(_, writer):
        writer.write(b"Exceeded MaxStartups\r\n")
        writer.close()
        crowded.close()
        turned_away.set()

    crowded = await asyncio.start_server(turn_away, "127.0.0.1", site.port)
    hello = asyncio.ensure_future(site.hello())
    await turned_away.wait()
    async with site.serving():
        assert (await hello)["type"] == "hello"


async def test_hung_hosts_hold_up_no_other(site):
    held = []
    hung = await asyncio.start_server(lambda _, writer: held.append(writer), "127.0.0.1", 0)
    site.configure("Host node?", f"Port {hung.sockets[0].getsockname()[1]}", "ConnectTimeout 300")
    user = User()
    async with site.serving():
        stuck = [asyncio.ensure_future(site.hello(f"node{number}", user, handshakes=1)) for number in range(2)]
        await site.hello("node", user, handshakes=1)
    assert not any(task.done() for task in stuck)
    for task in stuck:
        task.cancel()
    await asyncio.wait(stuck)
    hung.close()


async def test_a_cut_link_is_noticed(site):
    cut = asyncio.Event()

    async def carry(reader, writer):
        while (data := await reader.read(65536)) and not cut.is_set():
            writer.write(data)

    async def relay(near_reader, near_writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", site.port)
        await asyncio.gather(carry(near_reader, far_writer), carry(far_reader, near_writer), noticed.wait())
        far_writer.close()
        near_writer.close()

    noticed = asyncio.Event()
    link = await asyncio.start_server(relay, "127.0.0.1", 0)
    site.configure(f"Port {link.sockets[0].getsockname()[1]}", f"HostKeyAlias [127.0.0.1]:{site.port}")
    async with site.serving():
        pipe = await site.transport(keepalive=1).open(ProbeCommand())
        with pytest.raises(Problem, match="stopped answering"):
            await ProbeClient(pipe).converse({}, lambda _: cut.set())
        await pipe.close()
    noticed.set()
    link.close()


@pytest.mark.parametrize("shell", ["tcsh", "bash", "dash", "zsh", "fish"])
async def test_any_login_shell_however_chatty(builtin_site, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    chatter = 'echo \'{"type": "hello"}\'; echo oops >&2; printf "no newline"'
    builtin_site.shell = script(builtin_site.folder / "login", f'{chatter}; exec {shell} "$@"')
    async with builtin_site.serving():
        assert (await builtin_site.hello())["pid"]


async def test_a_python_that_is_too_old_is_passed_over(site):
    script(site.folder / "python3", "exit 1")
    site.environment["PATH"] = str(site.folder)
    async with site.serving():
        if not shutil.which("/usr/libexec/platform-python"):
            with pytest.raises(Final, match=r"has no Python 3\.6"):
                await site.hello()
        assert (await site.hello(python=sys.executable))["python"] == sys.version.split()[0]


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("sudo: a password is required", "sudo wants a password"),
        ("sudo: sorry, you must have a tty to run sudo", "sudo wants a terminal"),
        ("carol is not in the sudoers file.", "sudo refused"),
    ],
)
async def test_what_sudo_wants(site, said, cause):
    script(site.folder / "sudo", f"echo '{said}' >&2; exit 1")
    site.environment["PATH"] = f"{site.folder}:{site.environment['PATH']}"
    async with site.serving():
        with pytest.raises(Final, match=cause):
            await site.hello(sudo=True)


async def test_a_probe_that_the_site_installed(site):
    (site.folder / "probe").write_text(probe_program())
    async with site.serving():
        assert (await site.hello(probe_command=f"{sys.executable} -I {site.folder}/probe"))["pid"]
        with pytest.raises(Final, match="probe command does not run"):
            await site.hello(probe_command="/no/such/probe")


async def test_endless_output_is_cut_off(site):
    async with site.serving():
        with pytest.raises(Problem, match="more than any probe would"):
            await site.hello(probe_command="head -c 3000000 /dev/zero >&2; head -c 3000000 /dev/zero")


def test_asyncssh_is_not_imported_until_a_host_is_opened():
    program = "import sys, condortop.sources.ssh.transport; sys.exit('asyncssh' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
