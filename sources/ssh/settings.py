"""The `[ssh]` table of the configuration. Importing it does not import asyncssh."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Text = Annotated[str, Meta(pattern=r"\A\s*[^\s\x00][^\x00]*\Z", description="text that is not empty and holds no NUL")]
Command = Annotated[tuple[Text, ...], Meta(min_length=1, description="a program's name, and its options")]
Seconds = Annotated[float, Meta(ge=0.1, le=3600)]


class SshSettings(Struct, frozen=True, forbid_unknown_fields=True):
    client: Literal["builtin", "system"] = "builtin"
    command: Command = ("ssh",)  # the system's client, and options for it
    config_file: Text = ""  # read instead of ~/.ssh/config and the system's, as by `ssh -F`
    python: Text = ""  # the nodes' interpreter, tried before the usual ones
    probe_command: Text = ""  # starts a probe that the site has installed; sent as it stands
    handshakes: Annotated[int, Meta(ge=1, le=1000)] = 8  # at a time; sshd starts dropping connections at ten
    connect_timeout: Seconds = 10.0  # seconds, unless ssh's own configuration sets ConnectTimeout
    keepalive: Seconds = 5.0  # seconds between signs of life; three missed ones end the connection
