"""Every way that reaching a host fails, in words that name the cause and the cure."""

import errno
import os
import re
import socket

from ...model.problem import Problem
from ...model.text import printable
from ..remote.client import Final


class Dropped(Problem):
    """The server hung up before the handshake, as sshd does beyond MaxStartups. Another try may well succeed."""

    def __init__(self, host: str) -> None:
        super().__init__(
            f"{host} closed the connection before the SSH handshake",
            "Its sshd may be overloaded (MaxStartups) or may not admit this machine; its log says which.",
        )


def unknown_name(host: str) -> Problem:
    return Problem(f"The name {host} does not resolve", "Check its spelling, or give it a HostName in ~/.ssh/config.")


def no_route(host: str) -> Problem:
    return Problem(f"No route to {host}", "The machine is down or cut off from this one.")


def refused(host: str, port: int) -> Problem:
    return Problem(f"{host} refused the connection on port {port}", "Is sshd running there, and on that port?")


def no_answer(host: str, port: int) -> Problem:
    return Problem(f"No answer from {host} on port {port}", "The machine is down, or a firewall drops the packets.")


def silent_server(host: str) -> Problem:
    return Problem(
        f"{host} took the connection, but its sshd does not answer", "The machine may be overloaded or hung."
    )


def went_silent(host: str) -> Problem:
    return Problem(f"{host} stopped answering", "The network is cut, or the machine has hung.")


def lost(host: str) -> Problem:
    return Problem(f"The connection to {host} was closed", "The machine or its sshd may have been restarted.")


def denied(user: str, host: str, detail: str = "") -> Problem:
    cure = "Load a key that it accepts with ssh-add, or set User and IdentityFile in ~/.ssh/config."
    if re.fullmatch(r"slot\d+(_\d+)?", user):  # pasted from condor_status
        cure = f"That is a slot's name; give only its machine, {host}."
    why = f"Authentication failed for {user}@{host}"
    if detail:
        why += f": {detail}"
    return Final(why, cure)


def unknown_key(host: str, fingerprint: str = "", declined: bool = False) -> Problem:
    key = f"The host key of {host}"
    if fingerprint:
        key += f" ({fingerprint})"
    if declined:
        return Final(f"{key} was not accepted", "Open the host again to be asked again.")
    return Final(f"{key} is unknown", "Accept it once from a terminal, or add it to a known-hosts file.")


def changed_key(host: str, listed_in: str, fingerprint: str = "") -> Problem:
    why = f"The host key of {host} has changed"
    if fingerprint:
        why += f" (now {fingerprint})"
    remedy = "start again"
    if listed_in:
        remedy = f"remove the old key: ssh-keygen -R '{host}' -f {listed_in}"
    return Final(why, f"Someone may be intercepting the connection. If the machine was reinstalled, {remedy}")


def revoked_key(host: str) -> Problem:
    return Final(f"The host key of {host} is revoked", "Ask the machine's administrator for its new key.")


def bad_certificate(host: str, why: str) -> Problem:
    return Final(f"The host certificate of {host} is not valid: {why}", "Check @cert-authority in the known hosts.")


def from_proxy_command(said: str) -> Problem:
    kind = Final if isinstance(from_openssh(said, "", 0, ""), Final) else Problem
    return kind(f"The ProxyCommand failed: {last_words(said)}", "Check it in the SSH configuration.")


def through(jump: str, problem: Problem) -> Problem:
    kind = Final if isinstance(problem, Final) else Problem
    return kind(f"{problem.why} (jump host {jump})", problem.cure)


def from_socket_error(error: OSError, host: str, port: int) -> Problem:
    if isinstance(error, socket.gaierror):
        return unknown_name(host)
    if isinstance(error, ConnectionRefusedError):
        return refused(host, port)
    if isinstance(error, (ConnectionResetError, BrokenPipeError)):
        return Dropped(host)
    if isinstance(error, TimeoutError):
        return no_answer(host, port)
    if error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN, errno.ENETDOWN):
        return no_route(host)
    if error.errno == errno.EMFILE:
        return Problem(f"Too many open files to connect to {host}", "Raise the limit with `ulimit -n`.")
    return Problem(f"Cannot connect to {host}: {os.strerror(error.errno) if error.errno else error}")


def from_openssh(said: str, host: str, port: int, user: str) -> Problem | None:
    """The problem that OpenSSH's client or a jump host has described, or None if its words are not known."""
    fingerprint = next(iter(re.findall(r"SHA256:[\w+/]+", said)), "")
    if "REVOKED HOST KEY" in said or "revoked by file" in said:
        return revoked_key(host)
    if "IDENTIFICATION HAS CHANGED" in said:
        listed = re.search(r"Offending \S+ key in (.+):\d+", said)
        name = host if port == 22 else f"[{host}]:{port}"
        listed_in = printable(listed[1]) if listed else ""
        return changed_key(name, listed_in, fingerprint)
    if "Host key verification failed" in said:
        return unknown_key(host)
    if match := re.search(r"Permission denied \(([\w,@.-]*)\)|Too many authentication failures", said):
        if match[1]:
            return denied(user, host, f"it takes {match[1]}")
        return denied(user, host, "too many keys were tried")
    causes = (
        ("Could not resolve hostname|Name or service not known|failure in name resolution", unknown_name(host)),
        ("Connection refused", refused(host, port)),
        ("No route to host|Network is unreachable|Host is down", no_route(host)),
        ("during banner exchange", silent_server(host)),
        ("(Connection|Operation) timed out", no_answer(host, port)),
        (r"server \S+ not responding", went_silent(host)),
        ("kex_exchange_identification|ssh_exchange_identification|Connection (closed|reset) by", Dropped(host)),
    )
    return next((problem for pattern, problem in causes if re.search(pattern, said)), None)


def last_words(said: str) -> str:
    """The end of what another program wrote, fit for one line."""
    lines = [line.strip() for line in said.splitlines() if line.strip()]
    return printable("; ".join(lines[-2:])[-300:])
