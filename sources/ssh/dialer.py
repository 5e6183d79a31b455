"""Makes verified, authenticated asyncssh connections: direct, through jump hosts or through a ProxyCommand."""

import asyncio
import socket
import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection, SSHKey

from ...model.problem import Problem
from ...model.prompts import HostKeyQuestion, Prompter
from ...model.text import printable
from ..remote.client import Final
from ..threads import in_thread
from . import failures, sockets
from .algorithms import algorithms
from .askpass import askpass
from .gate import both
from .identities import Keyring
from .known_hosts import Expected, KnownHosts, file_for_new_keys
from .login import Login, Passwords
from .patience import LOGIN_SECONDS, Asker, patiently
from .route import SshRoute, Target
from .switchboard import Switchboard

Hops = tuple[str, ...]
_MOST_JUMPS = 8
_USE_SYSTEM_SSH = 'If `ssh` gets through, set client = "system" under [ssh] in the configuration.'


@dataclass
class Connection:
    ssh: SSHClientConnection
    login: Login
    beneath: ExitStack = field(default_factory=ExitStack)  # its ProxyCommand, or its share in a jump host

    def close(self) -> None:
        self.ssh.close()
        self.beneath.close()


@dataclass
class _Jump:
    connecting: asyncio.Task[Connection]
    users: int = 0

    @property
    def broken(self) -> bool:
        task = self.connecting
        if not task.done():
            return False
        if task.cancelled() or task.exception() is not None:
            return True
        return task.result().ssh.is_closed()


class _UnknownKey(Exception):
    def __init__(self, name: str, key: SSHKey) -> None:
        self.name = name
        self.key = key


class _BadCertificate(Exception):
    """A host showed a certificate that is not valid, but its plain key is listed."""


class Dialer:
    """All hosts share one dialer, and with it keys, passphrases and jump hosts."""

    def __init__(self, switchboard: Switchboard, prompter: Prompter) -> None:
        self._switchboard = switchboard
        self._settings = switchboard.settings
        self._prompter = prompter
        self._known_hosts = KnownHosts()
        self._keyring = Keyring()
        self._passwords: Passwords = {}
        self._jumps: dict[Hops, _Jump] = {}

    async def connect(self, route: SshRoute, hops: Hops = (), trail: tuple[Hops, ...] = ()) -> Connection:
        """`hops` overrides the route's own jump hosts; `trail` holds those that are waiting for this one."""
        hops = hops or tuple(filter(None, route.expand(route.text("proxyjump")).split(",")))
        with ExitStack() as beneath:
            jump = await self._share_jump(hops, trail, beneath) if hops else None
            try:
                connection = await self._dial(route, jump)
            except _UnknownKey as unknown:
                await self._offer(route, unknown)
                try:
                    connection = await self._dial(route, jump)
                except _UnknownKey as again:
                    raise failures.changed_key(again.name, "", again.key.get_fingerprint()) from None
            connection.beneath.enter_context(beneath.pop_all())
            return connection

    async def _dial(self, route: SshRoute, jump: SSHClientConnection | None) -> Connection:
        """Connects. If the host's certificate is not valid, it tries again with the listed plain key, as ssh does."""
        try:
            return await self._switchboard.persist(lambda: self._attempt(route, jump))
        except _BadCertificate:
            plain = replace(route, trusts_certificates=False)
            return await self._switchboard.persist(lambda: self._attempt(plain, jump))

    async def _offer(self, route: SshRoute, unknown: _UnknownKey) -> None:
        name, key = unknown.name, unknown.key
        if key in (await in_thread(lambda: self._known_hosts.expected(route))).keys:
            return  # listed meanwhile, as by SSSD's ProxyCommand
        if route.strict or route.enabled("batchmode", False) or not self._prompter.interactive:
            raise failures.unknown_key(name, key.get_fingerprint())
        question = HostKeyQuestion(name, key.get_algorithm(), key.get_fingerprint(), file_for_new_keys(route))
        if not await self._prompter.trust(question):
            raise failures.unknown_key(name, key.get_fingerprint(), declined=True)
        await in_thread(lambda: self._known_hosts.accept(route, name, key))

    async def _share_jump(self, hops: Hops, trail: tuple[Hops, ...], beneath: ExitStack) -> SSHClientConnection:
        if hops in trail or len(trail) >= _MOST_JUMPS:
            raise Problem(f"ProxyJump {printable(hops[-1])} leads in a circle", "Check the SSH configuration.")

        async def reach() -> Connection:
            route = await self._switchboard.route(Target.parse(hops[-1]))
            return await self.connect(route, hops[:-1], (*trail, hops))

        if hops not in self._jumps or self._jumps[hops].broken:
            self._jumps[hops] = _Jump(asyncio.create_task(reach()))
        jump = self._jumps[hops]
        jump.users += 1
        beneath.callback(self._leave_jump, hops, jump)
        try:
            return (await asyncio.shield(jump.connecting)).ssh
        except Problem as problem:
            raise failures.through(printable(hops[-1]), problem) from None

    def _leave_jump(self, hops: Hops, jump: _Jump) -> None:
        jump.users -= 1
        if jump.users:
            return
        if self._jumps.get(hops) is jump:
            del self._jumps[hops]
        task = jump.connecting
        if not task.cancel() and not task.cancelled() and not task.exception():
            task.result().close()

    async def _attempt(self, route: SshRoute, jump: SSHClientConnection | None) -> Connection:
        if jump:
            async with self._switchboard.turn(route) as leave:
                return await self._handshake(route, leave, tunnel=jump)
        if route.text("proxycommand"):
            return await self._by_command(route)
        return await self._directly(route)

    async def _directly(self, route: SshRoute) -> Connection:
        seconds = self._switchboard.connect_timeout(route)
        problems: list[Problem] = []
        for address in await sockets.look_up(route, seconds):
            async with self._switchboard.server(address).turn() as leave_server:
                try:
                    line = await sockets.connect(route, address, seconds)
                except Problem as problem:
                    problems.append(problem)
                    continue
                with _handed_over(line) as for_asyncssh:
                    async with self._switchboard.handshakes.turn() as leave:
                        return await self._handshake(route, both(leave, leave_server), sock=for_asyncssh())
        raise problems[-1]

    async def _by_command(self, route: SshRoute) -> Connection:
        if sys.platform == "win32":
            raise Final("The built-in SSH client cannot use a ProxyCommand on Windows", _USE_SYSTEM_SSH)
        async with (
            self._switchboard.turn(route) as leave,
            askpass(route.target.host, self._prompter, leave) as questions,
        ):
            proxy = await sockets.Proxy.start(route, questions.environment)
            try:
                connection = await self._handshake(route, leave, questions, sock=proxy.line.dup())
            except BaseException as error:
                said = await proxy.complaints.text() if isinstance(error, failures.Dropped) else ""
                proxy.close()
                if said.strip():
                    raise failures.from_proxy_command(said) from None
                raise
        connection.beneath.callback(proxy.close)
        return connection

    async def _handshake(self, route: SshRoute, leave: Callable[[], None], *askers: Asker, **way: Any) -> Connection:
        expected = await in_thread(lambda: self._known_hosts.expected(route))
        if not route.trusts_certificates:
            expected.authorities.clear()
        login = Login(route, expected, self._prompter, self._keyring, self._passwords, leave)
        try:
            connecting = asyncssh.connect(route.host, route.port, **way, **self._options(route, expected, login))
            return Connection(await patiently(connecting, LOGIN_SECONDS, login, *askers), login)
        except (OSError, ValueError, asyncssh.Error, asyncio.TimeoutError) as error:
            raise _explain(error, route, expected, login) from None
        finally:
            await login.finish()

    def _options(self, route: SshRoute, expected: Expected, login: Login) -> dict[str, Any]:
        kerberos_exchange = route.enabled("gssapikeyexchange", False)
        kerberos = route.enabled("gssapiauthentication", False)
        return {
            **algorithms(route, expected),
            "config": None,  # the route holds all of it
            "client_factory": lambda: login,
            "username": route.user,
            # Login judges the key. Told of trusted ones, asyncssh would not let a host show one of another kind.
            "known_hosts": ([], [], expected.revoked),
            "host_key_alias": route.text("hostkeyalias") or route.host.lower(),
            "x509_trusted_certs": None,
            "client_keys": None,  # Login offers them
            "agent_forwarding": False,
            "public_key_auth": route.enabled("pubkeyauthentication", True),
            "password_auth": route.enabled("passwordauthentication", True),
            "kbdint_auth": route.enabled("kbdinteractiveauthentication", True),
            "host_based_auth": route.enabled("hostbasedauthentication", False),
            "client_host_keysign": route.enabled("hostbasedauthentication", False)
            and route.enabled("enablesshkeysign", False),
            "preferred_auth": route.text("preferredauthentications") or (),
            "gss_host": route.host if kerberos or kerberos_exchange else None,
            "gss_auth": kerberos,
            "gss_kex": kerberos_exchange,
            "gss_delegate_creds": route.enabled("gssapidelegatecredentials", False),
            "login_timeout": 0,  # `patiently` has the deadline, which stands still while the user is asked
            "keepalive_interval": self._settings.keepalive,
            "keepalive_count_max": 3,
        }


@contextmanager
def _handed_over(line: socket.socket) -> Generator[Callable[[], socket.socket]]:
    """Yields a function that returns the socket for asyncssh. No socket is left open if the handshake fails."""
    if sys.platform != "win32":
        with line:  # asyncssh gets a copy, so ours can be closed however this ends
            yield line.dup
        return
    try:
        yield lambda: line  # Windows' event loop refuses a copy of a socket that it has used
    except BaseException:
        line.close()
        raise


def _explain(error: Exception, route: SshRoute, expected: Expected, login: Login) -> Exception:
    host, said = route.host, printable(str(error)[:300])
    if key := login.shown_key:
        if expected.listed_in or expected.accepted:
            return failures.changed_key(expected.name, expected.listed_in, key.get_fingerprint())
        return _UnknownKey(expected.name, key)
    if isinstance(error, asyncssh.HostKeyNotVerifiable):
        if "revoked" in said:
            return failures.revoked_key(host)
        if expected.keys and expected.authorities:
            return _BadCertificate()
        return failures.bad_certificate(host, said)
    if isinstance(error, asyncssh.PermissionDenied):
        denied = failures.denied(route.user, host, login.missed)
        return Final(denied.why, f"{denied.cure} {_USE_SYSTEM_SSH}")
    if isinstance(error, asyncio.TimeoutError):
        return failures.silent_server(host)
    if isinstance(error, asyncssh.ChannelOpenError):
        cause = failures.from_openssh(said, host, route.port, route.user)
        return cause or Problem(f"The jump host does not lead to {host}: {said}", "It must allow TCP forwarding.")
    if isinstance(error, (asyncssh.ConnectionLost, OSError)):
        if login.began:
            return Problem(f"{host} closed the connection during the login", "Its sshd's log says why.")
        return failures.Dropped(host)
    cause = failures.from_openssh(said, host, route.port, route.user)
    return cause or Problem(f"SSH to {host} failed: {said}", _USE_SYSTEM_SSH)
