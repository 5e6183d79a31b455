import shutil

import asyncssh
import pytest

from condortop.model.problem import Problem
from condortop.sources.remote.client import Final
from support.ssh import User, new_key, public_line


async def test_a_key_in_the_system_file_is_enough_even_beside_broken_lines(site):
    line = site.known_hosts.read_text()
    site.known_hosts.write_text("garbage\n@nonsense a b c\n|1|bad|hash ssh-ed25519 AAAA\n")
    (site.folder / "site_known_hosts").write_text(line)
    async with site.serving():
        assert (await site.hello())["type"] == "hello"


@pytest.mark.parametrize("lax", ["", "StrictHostKeyChecking no", "StrictHostKeyChecking accept-new"])
async def test_an_unknown_key_is_refused_when_nobody_can_be_asked(site, lax):
    site.configure(lax)
    site.known_hosts.write_text(f"elsewhere, {public_line(site.host_key)}\n")
    async with site.serving():
        with pytest.raises(Final, match="is unknown"):
            await site.hello()
    assert site.logins == []


@pytest.mark.parametrize("hashed", ["yes", "no"])
async def test_an_accepted_key_is_shown_first_and_then_remembered(site, hashed):
    site.configure(f"HashKnownHosts {hashed}")
    site.known_hosts.write_text("# no newline at the end" if site.client == "builtin" else "")
    user = User(True)
    async with site.serving():
        await site.hello(user=user)
        await site.hello()
    assert [question.fingerprint for question in user.questions] == [site.host_key.get_fingerprint()]
    assert ("127.0.0.1" in site.known_hosts.read_text()) == (hashed == "no")


async def test_a_declined_key_is_not_saved(site):
    site.known_hosts.write_text("")
    async with site.serving():
        with pytest.raises(Final, match="host key"):
            await site.hello(user=User(False))
    assert (site.known_hosts.read_text(), site.logins) == ("", [])


async def test_strict_checking_offers_nothing(site):
    site.configure("StrictHostKeyChecking yes")
    site.known_hosts.write_text("")
    user = User(True)
    async with site.serving():
        with pytest.raises(Final, match="is unknown"):
            await site.hello(user=user)
    assert user.questions == []


@pytest.mark.parametrize("kind", ["ssh-ed25519", "ecdsa-sha2-nistp256"])
async def test_a_changed_key_is_refused_without_a_question(site, kind):
    user = User(True)
    async with site.serving([asyncssh.generate_private_key(kind)]):
        with pytest.raises(Final, match="has changed") as refusal:
            await site.hello(user=user)
    assert f"ssh-keygen -R '[127.0.0.1]:{site.port}' -f {site.known_hosts}" in refusal.value.cure
    assert (user.questions, site.logins) == ([], [])


@pytest.mark.parametrize("kind", ["ecdsa-sha2-nistp256", "ssh-rsa"])
async def test_the_known_one_of_several_keys_is_used(site, kind):
    known = asyncssh.generate_private_key(kind)
    site.known_hosts.write_text(f"[127.0.0.1]:{site.port} {public_line(known)}\n")
    async with site.serving([site.host_key, known]):
        assert (await site.hello())["type"] == "hello"


async def test_a_revoked_key_is_refused(site):
    (site.folder / "site_known_hosts").write_text(f"@revoked * {public_line(site.host_key)}\n")
    async with site.serving():
        with pytest.raises(Final, match="revoked"):
            await site.hello(user=User(True))


async def test_a_host_certificate_must_name_the_host(site):
    authority = new_key()
    site.known_hosts.write_text(f"@cert-authority * {public_line(authority)}\n")

    def certified(name):
        return [(site.host_key, authority.generate_host_certificate(site.host_key, "node", principals=[name]))]

    async with site.serving(certified("127.0.0.1")):
        await site.hello()
    async with site.serving(certified("another")):
        with pytest.raises(Final):
            await site.hello()
    assert len(site.logins) == 1


async def test_a_certificate_from_another_authority_is_refused(site):
    site.known_hosts.write_text(f"@cert-authority * {public_line(new_key())}\n")
    certificate = new_key().generate_host_certificate(site.host_key, "node", principals=["127.0.0.1"])
    async with site.serving([(site.host_key, certificate)]):
        with pytest.raises(Final):
            await site.hello()
    assert site.logins == []


async def test_a_host_without_a_certificate_is_offered_though_an_authority_is_listed(site):
    site.known_hosts.write_text(f"@cert-authority * {public_line(new_key())}\n")
    user = User(True)
    async with site.serving():
        await site.hello(user=user)
    assert [question.fingerprint for question in user.questions] == [site.host_key.get_fingerprint()]


async def test_with_no_file_to_save_in_an_accepted_key_holds_for_the_run(builtin_site):
    builtin_site.configure("UserKnownHostsFile /dev/null")
    user = User(True)
    async with builtin_site.serving():
        await builtin_site.hello(user=user)
        await builtin_site.hello(user=user)
    async with builtin_site.serving([new_key()]):
        with pytest.raises(Final, match="has changed"):
            await builtin_site.hello(user=user)
    assert len(user.questions) == 1


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs OpenSSH's client")
async def test_a_list_of_revoked_keys_is_not_ignored(builtin_site):
    (builtin_site.folder / "revoked").write_text(public_line(builtin_site.host_key) + "\n")
    builtin_site.configure(f"RevokedHostKeys {builtin_site.folder}/revoked")
    async with builtin_site.serving():
        with pytest.raises(Final, match="revoked"):
            await builtin_site.hello()


async def test_an_expired_certificate_gives_way_to_the_listed_key_and_to_no_other(site):
    authority, listed = new_key(), site.known_hosts.read_text()
    trusted = f"@cert-authority * {public_line(authority)}\n"

    def expired(key):
        return [(key, authority.generate_host_certificate(key, "node", valid_after="-2d", valid_before="-1d"))]

    site.known_hosts.write_text(trusted + listed)
    async with site.serving(expired(site.host_key)):
        assert await site.hello()
    async with site.serving(expired(new_key())):
        with pytest.raises(Problem):
            await site.hello()
    site.known_hosts.write_text(trusted)
    async with site.serving(expired(site.host_key)):
        with pytest.raises(Problem):
            await site.hello()
    assert site.logins == ["carol"]
