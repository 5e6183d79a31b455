"""An SSH server on loopback that runs commands for real, and a user who answers from a script."""

import asyncio
import os
import socket
from contextlib import asynccontextmanager, suppress

import asyncssh

from condortop.sources.remote.client import ProbeClient, ProbeCommand
from condortop.sources.ssh.children import dismiss
from condortop.sources.ssh.settings import SshSettings
from condortop.sources.ssh.transport import SshTransport


def new_key():
    return asyncssh.generate_private_key("ssh-ed25519")


def public_line(key):
    return key.export_public_key().decode().strip()


class User:
    """Gives the answers in turn, and then declines."""

    def __init__(self, *answers, interactive=True):
        self.answers = list(answers)
        self.interactive = interactive
        self.questions = []

    async def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else None

    async def trust(self, question):
        return bool(await self.ask(question))


class Site:
    """`node` is a server that knows the key `id`; the client knows the server's key."""

    def __init__(self, folder, client):
        self.folder = folder
        self.client = client
        self.host_key, self.user_key = new_key(), new_key()
        self.authorized = public_line(self.user_key)
        self.password = self.code = None
        self.environment = {"PATH": os.environ["PATH"]}
        self.shell = "/bin/sh"
        self.logins = []
        self.passwords_seen = []
        self.forwarded_agents = []
        self._reserved = []
        self.port = self.reserve_port()
        self.write_key("id", self.user_key)
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {public_line(self.host_key)}\n")
        self.configure()

    def reserve_port(self):
        """A port that refuses connections until the test listens on it. No other process is given it meanwhile."""
        holder = socket.socket()
        self._reserved.append(holder)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def close(self):
        for holder in self._reserved:
            holder.close()

    def write_key(self, name, key, passphrase=None):
        options = {"rounds": 2, "ignore_few_rounds": True} if passphrase else {}
        key.write_private_key(self.folder / name, passphrase=passphrase, **options)
        (self.folder / name).chmod(0o600)

    def configure(self, *lines):
        usual = [
            "Host node* jump",
            "HostName 127.0.0.1",
            f"Port {self.port}",
            "Host *",
            "User carol",
            f"IdentityFile {self.folder}/id",
            "IdentityAgent none",
            f"UserKnownHostsFile {self.known_hosts}",
            f"GlobalKnownHostsFile {self.folder}/site_known_hosts",
        ]
        (self.folder / "config").write_text("\n".join([*lines, *usual, ""]))

    def transport(self, host="node", user=None, **settings):
        settings = SshSettings(client=self.client, config_file=str(self.folder / "config"), **settings)
        return SshTransport(host, settings, user or User(interactive=False))

    async def hello(self, host="node", user=None, sudo=False, **settings):
        """The real probe's greeting."""
        pipe = await self.transport(host, user, **settings).open(ProbeCommand(sudo=sudo))
        messages = asyncio.Queue()
        talk = asyncio.ensure_future(ProbeClient(pipe).converse({}, messages.put_nowait))
        first = asyncio.ensure_future(messages.get())
        try:
            await asyncio.wait([talk, first], return_when=asyncio.FIRST_COMPLETED)
            return first.result() if first.done() else talk.result()
        finally:
            talk.cancel()
            first.cancel()
            await pipe.close()

    @asynccontextmanager
    async def serving(self, host_keys=None):
        server = await asyncssh.listen(
            "127.0.0.1",
            self.port,
            server_factory=lambda: _Server(self),
            server_host_keys=host_keys or [self.host_key],
            process_factory=self._run,
            encoding=None,
            gss_host=None,
        )
        try:
            yield
        finally:
            server.close()

    async def _run(self, session):
        self.forwarded_agents += filter(None, [session.channel.get_agent_path()])
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            self.shell, "-c", session.command, stdin=pipe, stdout=pipe, stderr=pipe, env=self.environment
        )
        feeding = asyncio.ensure_future(_copy(session.stdin, child.stdin))
        feeding.add_done_callback(lambda _: child.stdin.close())
        try:
            await asyncio.gather(_copy(child.stdout, session.stdout), _copy(child.stderr, session.stderr))
            session.exit(await child.wait())
        finally:
            feeding.cancel()
            dismiss(child)


async def _copy(source, sink):
    with suppress(OSError, asyncssh.Error):
        while chunk := await source.read(65536):
            sink.write(chunk)


class _Server(asyncssh.SSHServer):
    def __init__(self, site):
        self._site = site

    def connection_made(self, conn):
        self._connection = conn

    def begin_auth(self, username):
        self._user = username
        self._connection.send_auth_banner("Authorised use only\n")
        self._connection.set_authorized_keys(asyncssh.import_authorized_keys(self._site.authorized))
        return True

    def auth_completed(self):
        self._site.logins.append(self._user)

    def password_auth_supported(self):
        return self._site.password is not None

    def validate_password(self, username, password):
        self._site.passwords_seen.append(password)
        return password == self._site.password

    def kbdint_auth_supported(self):
        return self._site.code is not None

    def get_kbdint_challenge(self, username, lang, submethods):
        return "", "", "", [("Code: ", False)]

    def validate_kbdint_response(self, username, responses):
        return list(responses) == [self._site.code]

    def connection_requested(self, dest_host, dest_port, orig_host, orig_port):
        return dest_host == "127.0.0.1"
