import asyncio
import shutil
import subprocess
import tempfile
from contextlib import suppress

import asyncssh
import pytest

from condortop.model.problem import Problem
from condortop.sources.remote.client import Final
from support.ssh import User, new_key, public_line
from support.waiting import wait_until


@pytest.fixture
def agent():
    if not shutil.which("ssh-agent"):
        pytest.skip("needs ssh-agent")
    with tempfile.TemporaryDirectory() as folder:  # short: a socket's path has a limit
        argv = ["ssh-agent", "-D", "-a", f"{folder}/agent"]
        with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
            wait_until(process.stdout.readline)
            yield f"{folder}/agent"
            process.terminate()


async def test_a_refused_key_names_the_user(site):
    site.authorized = public_line(new_key())
    async with site.serving():
        with pytest.raises(Final, match="Authentication failed for dave@"):
            await site.hello("dave@node")
        with pytest.raises(Final, match="a slot's name"):
            await site.hello("slot1_2@node")


async def test_the_agent_signs_and_is_never_forwarded(site, agent):
    (site.folder / "id").unlink()
    site.configure(f"IdentityAgent {agent}", "ForwardAgent yes")
    async with asyncssh.connect_agent(agent) as client:
        await client.add_keys([site.user_key])
    async with site.serving():
        await site.hello()
    assert (site.logins, site.forwarded_agents) == (["carol"], [])


@pytest.mark.parametrize(("only_named", "logins"), [("no", ["carol"]), ("yes", [])])
async def test_a_key_that_only_the_agent_has_is_offered_unless_identities_only(site, agent, only_named, logins):
    unnamed = new_key()
    site.authorized = public_line(unnamed)
    site.configure(f"IdentityAgent {agent}", f"IdentitiesOnly {only_named}")
    async with asyncssh.connect_agent(agent) as client:
        await client.add_keys([site.user_key, unnamed])  # neither has a comment to tell it by
    async with site.serving():
        with suppress(Final):
            await site.hello()
    assert site.logins == logins


@pytest.mark.parametrize("in_agent", ["key", "certificate"])
async def test_the_agent_signs_for_a_locked_key_with_a_certificate(builtin_site, agent, in_agent):
    site, authority = builtin_site, new_key()
    site.authorized = f"cert-authority {public_line(authority)}"
    site.write_key("id", site.user_key, "never needed")
    certificate = authority.generate_user_certificate(site.user_key, "carol", principals=["carol"])
    certificate.write_certificate(site.folder / "id-cert.pub")
    site.configure(f"IdentityAgent {agent}", "IdentitiesOnly yes")
    certified, bare = asyncssh.load_keypairs([(site.user_key, certificate)])
    async with asyncssh.connect_agent(agent) as client:
        await client.add_keys([bare if in_agent == "key" else certified])
    async with site.serving():
        await site.hello()
    assert site.logins == ["carol"]


async def test_identity_agent_none_keeps_the_usual_agent_out(site, agent, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", agent)
    (site.folder / "id").unlink()
    async with asyncssh.connect_agent(agent) as client:
        await client.add_keys([site.user_key])
    async with site.serving():
        with pytest.raises(Final, match="Authentication failed"):
            await site.hello()
        site.configure("IdentityAgent SSH_AUTH_SOCK")
        await site.hello()


async def test_a_declined_passphrase_leads_on_to_the_password(builtin_site):
    site = builtin_site
    site.write_key("id", site.user_key, "open sesame")
    site.password = "right"
    async with site.serving():
        await site.hello(user=User(None, "right"))
    assert (site.logins, site.passwords_seen) == (["carol"], ["right"])


async def test_a_wrong_passphrase_is_asked_for_again(site):
    site.write_key("id", site.user_key, "open sesame")
    user = User("wrong", "open sesame")
    async with site.serving():
        await site.hello(user=user)
    assert ["assphrase" in question.prompt for question in user.questions] == [True, True]


async def test_one_passphrase_serves_every_host_and_is_not_asked_for_a_key_that_nobody_takes(builtin_site):
    site = builtin_site
    site.write_key("id", site.user_key, "open sesame")
    site.write_key("other", new_key(), "never needed")
    site.configure(f"IdentityFile {site.folder}/other")
    user = User("open sesame")
    async with site.serving():
        await asyncio.gather(*(site.hello(f"node{number}", user) for number in range(3)))
    assert [question.prompt for question in user.questions] == [f"Passphrase of {site.folder}/id:"]


async def test_a_locked_key_with_nobody_to_ask_says_so(builtin_site):
    builtin_site.write_key("id", builtin_site.user_key, "open sesame")
    async with builtin_site.serving():
        with pytest.raises(Final, match=r"needs the passphrase of .*nobody to ask"):
            await builtin_site.hello()


@pytest.mark.parametrize("passphrase", [None, "open sesame"])
async def test_a_user_certificate_beside_the_key(site, passphrase):
    authority = new_key()
    site.authorized = f"cert-authority {public_line(authority)}"
    site.write_key("id", site.user_key, passphrase)
    certificate = authority.generate_user_certificate(site.user_key, "carol", principals=["carol"])
    certificate.write_certificate(site.folder / "id-cert.pub")
    async with site.serving():
        await site.hello(user=User(passphrase))
    assert site.logins == ["carol"]


async def test_a_password_gets_three_tries(site):
    site.authorized, site.password = public_line(new_key()), "right"
    async with site.serving():
        await site.hello(user=User("a", "b", "right"))
        with pytest.raises(Final, match="Authentication failed"):
            await site.hello(user=User("a", "b", "c", "right"))
    assert site.passwords_seen == ["a", "b", "right", "a", "b", "c"]


async def test_a_password_is_kept_for_reconnecting_until_it_fails(builtin_site):
    site, user = builtin_site, User("right")
    site.authorized, site.password = public_line(new_key()), "right"
    async with site.serving():
        await site.hello(user=user)
        await site.hello(user=user)
        assert len(user.questions) == 1
        site.password = "changed"
        for _ in range(2):
            with pytest.raises(Final, match="needs a password"):
                await site.hello(user=user)
    assert site.passwords_seen == ["right"] * 3


async def test_a_challenge_is_put_to_the_user(site):
    site.authorized, site.code = public_line(new_key()), "123456"
    user = User("000000", "123456")
    async with site.serving():
        await site.hello(user=user)
    assert ["Code:" in question.prompt and not question.echo for question in user.questions] == [True, True]


async def test_a_host_that_waits_for_its_password_holds_up_no_other(site):
    asked, other_is_in = asyncio.Event(), asyncio.Event()

    class SlowUser(User):
        async def ask(self, question):
            asked.set()
            await other_is_in.wait()
            return "right"

    site.password, user = "right", SlowUser()
    site.configure("Host node1", "PubkeyAuthentication no")
    async with site.serving():
        waiting = asyncio.ensure_future(site.hello("node1", user, handshakes=1))
        await asked.wait()
        await site.hello("node2", user, handshakes=1)
        other_is_in.set()
        await waiting
    assert len(site.logins) == 2


@pytest.mark.parametrize(
    ("accepted", "logs_in"),
    [
        ("ssh-ed25519", True),
        ("rsa-sha2-512", False),
        ("-ssh-ed25519", False),
        ("ssh-ed25519-cert-v01@openssh.com", False),
    ],
)
async def test_only_keys_of_accepted_algorithms_are_offered(site, accepted, logs_in):
    site.configure(f"PubkeyAcceptedAlgorithms {accepted}")
    async with site.serving():
        with suppress(Problem):
            await site.hello()
    assert site.logins == ["carol"] * logs_in
