"""Says what one thread waits for: the system call, its file, mount, pipe, lock or peer, and who is behind that."""

import os
import struct
from typing import List, NamedTuple, Optional, Sequence

from ..processes.procfs import link, parse_stat, read
from . import syscalls
from .mounts import Mount, mount_of, mounts_of, resolve
from .peers import Peers, descriptors, lock_holders, socket_inode
from .sockets import TcpSocket, endpoint_text
from .syscalls import Syscall, syscall_of
from .tasks import Task, read_memory

# What is waited for. The names are those of `WaitKind`.
MOUNT, FILE, LOCK, PIPE, SOCKET = "mount", "file", "lock", "pipe", "socket"
CHILD, SIGNAL, THREAD, SLEEP, EVENTS, UNKNOWN = "child", "signal", "thread", "sleep", "events", "unknown"

_PATH_MAX = 4096
_MOST_NAMED = 3
_POLLFD = struct.Struct("=ihh")
_MOST_POLLED = 8  # more is an event loop
_PLAIN = {
    syscalls.SIGNAL: (SIGNAL, "for a signal"),
    syscalls.THREAD: (THREAD, "for a lock or another thread"),
    syscalls.SLEEP: (SLEEP, "for a timer"),
    syscalls.EVENTS: (EVENTS, "for events"),
}
_STATES = {"T": "stopped", "t": "stopped by a debugger", "D": "blocked", "Z": "ended"}


class Awaited(NamedTuple):
    kind: str
    text: str  # goes on from "It waits "
    mount: Optional[Mount] = None
    others: Sequence[int] = ()  # the pids at the other end
    connection: Optional[TcpSocket] = None


def describe(task: Task, peers: Peers) -> Awaited:
    call = syscall_of(task.folder)
    found = _in_call(task, call, peers) if call else Awaited(UNKNOWN, "")
    if task.is_blocked and found.kind in (UNKNOWN, FILE):
        found = _with_suspected_mount(task, found, peers)
    if call is None and not task.channel:
        return found  # it is not ours to look into
    parts = [f"in {call.name}" if call else "in the kernel", found.text]
    if task.channel and (task.is_blocked or found.kind == UNKNOWN):
        parts.append(f"[{task.channel}]")
    if task.thread != task.pid:
        parts.append(f"(thread {task.thread})")
    return found._replace(text=" ".join(filter(None, parts)))


def _in_call(task: Task, call: Syscall, peers: Peers) -> Awaited:
    if call.takes in _PLAIN:
        return Awaited(*_PLAIN[call.takes])
    if call.takes == syscalls.DESCRIPTOR:
        return _on_descriptor(task, call.descriptor, peers)
    if call.takes in (syscalls.PATH, syscalls.PATH_AT):
        path = _path_in(task, call)
        return _on_file(task, path, peers) if path else Awaited(UNKNOWN, "")
    if call.takes == syscalls.LOCK:
        return _on_lock(task, call.descriptor, peers)
    if call.takes == syscalls.POLL:
        return _on_polled(task, call, peers)
    if call.takes == syscalls.CHILD:
        children = [int(word) for word in read(task.folder + "/children").split()]
        wanted = [call.descriptor] if call.name == "wait4" and call.descriptor > 0 else children
        return Awaited(CHILD, f"for its child {_named(wanted)}".rstrip(), others=wanted)
    return Awaited(UNKNOWN, "")


def _path_in(task: Task, call: Syscall) -> Optional[str]:
    is_at = call.takes == syscalls.PATH_AT
    address = call.arguments[1 if is_at else 0]
    name, ended, _ = read_memory(task.pid, address, _PATH_MAX).partition(b"\0")
    if address and not ended:
        return None
    below = f"fd/{call.descriptor}" if is_at and call.descriptor != syscalls.AT_FDCWD else "cwd"
    return os.path.join(link(f"/proc/{task.pid}/{below}") or "/", os.fsdecode(name))


def _on_file(task: Task, path: str, peers: Peers) -> Awaited:
    mounts = mounts_of(task.pid)
    path = resolve(task.pid, path, mounts)
    mount = mount_of(path, mounts)
    if mount and mount.may_hang:
        return _on_mount(f"on {path}, on the mount", mount, peers)
    if "fifo" in task.channel or "wait_for_partner" in task.channel:
        return Awaited(PIPE, f"on the named pipe {path}, whose other end nobody has opened")
    if task.is_blocked and mount:
        return Awaited(FILE, f"on {path}, on the mount {mount}", mount)
    return Awaited(FILE, f"on {path}")


def _on_mount(words: str, mount: Mount, peers: Peers) -> Awaited:
    servers = peers.fuse_servers(mount) if mount.type.startswith("fuse") else []
    served = f", served by {_named(servers)}" if servers else ""
    return Awaited(MOUNT, f"{words} {mount}{served}", mount, servers)


def _with_suspected_mount(task: Task, found: Awaited, peers: Peers) -> Awaited:
    """The call names no file that could hang, as in a page fault. The kernel function and its open files may."""
    mounts = mounts_of(task.pid)
    suspects = [mount for mount in mounts if mount.may_hang and mount.type != "autofs"]
    family = None
    if task.waits_for_fuse:
        family = "fuse"
    elif task.channel.startswith(("rpc_", "nfs")):
        family = "nfs"
    elif found.kind == FILE:
        return found  # a local disk
    suspects = [mount for mount in suspects if mount.type.startswith(family or "")]
    paths = [link(f"/proc/{task.pid}/{name}") or "" for name in ("cwd", "exe")] + list(descriptors(task.pid).values())
    in_use = {mount_of(path, mounts) for path in paths if path.startswith("/")}
    used = [mount for mount in suspects if mount in in_use]
    if used or (family and len(suspects) == 1):
        return _on_mount("probably on the mount", (used or suspects)[0], peers)
    return found


def _on_descriptor(task: Task, descriptor: int, peers: Peers) -> Awaited:
    target = link(f"/proc/{task.pid}/fd/{descriptor}")
    if target is None:
        return Awaited(UNKNOWN, f"on descriptor {descriptor}")
    inode = socket_inode(target)
    if inode:
        return _on_socket(task, inode, peers)
    if target.startswith("pipe:") or "pipe_" in task.channel:
        others = [pid for pid in peers.across_pipe(task.pid, descriptor, target) if pid != task.pid]
        name = f"the named pipe {target}" if target.startswith("/") else "a pipe"
        return Awaited(PIPE, f"on {name}{_other_end(others)}", others=others)
    if target.startswith("/"):
        return _on_file(task, target, peers)
    return Awaited(EVENTS, f"on {target}")


def _on_socket(task: Task, inode: int, peers: Peers) -> Awaited:
    tcp = peers.tcp.get(inode)
    if tcp and tcp.is_listening:
        return Awaited(EVENTS, f"for a connection to port {tcp.local[1]}")
    if tcp:
        others = peers.across_tcp(tcp)
        text = f"on the connection to {endpoint_text(tcp.remote)}"
        if tcp.is_connecting:
            text += ", which is not being accepted"
        elif tcp.unsent:
            text += f", which has not taken {tcp.unsent:,} bytes"
        return Awaited(SOCKET, text + _other_end(others), others=others, connection=tcp)
    unix = peers.unix.get(inode)
    if unix is None:
        return Awaited(SOCKET, "on a socket")
    peer = peers.unix.get(unix.peer or 0)
    name = peer.name if peer and peer.name else unix.name
    others = [pid for pid in peers.with_socket(unix.peer) if pid != task.pid]
    return Awaited(SOCKET, f"on {f'the socket {name}' if name else 'a local socket'}{_other_end(others)}", None, others)


def _on_lock(task: Task, descriptor: int, peers: Peers) -> Awaited:
    if task.is_blocked:
        return _on_descriptor(task, descriptor, peers)
    holders = lock_holders(task.pid, descriptor)
    held = f", held by {_named(holders)}" if holders else ""
    return Awaited(LOCK, f"for a lock on {link(f'/proc/{task.pid}/fd/{descriptor}')}{held}", others=holders)


def _on_polled(task: Task, call: Syscall, peers: Peers) -> Awaited:
    count = call.arguments[1] & 0xFFFFFFFF
    if count == 0:
        return Awaited(*_PLAIN[syscalls.SLEEP])
    array = read_memory(task.pid, call.arguments[0], _POLLFD.size * count) if count <= _MOST_POLLED else b""
    polled = [_POLLFD.unpack_from(array, at * _POLLFD.size)[0] for at in range(len(array) // _POLLFD.size)]
    awaited = [_on_descriptor(task, descriptor, peers) for descriptor in polled if descriptor >= 0]
    # Libraries add a descriptor of their own, to be woken by.
    telling = [each for each in awaited if each.kind == SOCKET or each.others]
    if len(telling) == 1 or len(awaited) == 1:
        return (telling or awaited)[0]
    return Awaited(*_PLAIN[syscalls.EVENTS])


def _other_end(pids: List[int]) -> str:
    return f", with {_named(pids)} at the other end" if pids else ""


def _named(pids: Sequence[int]) -> str:
    names: List[str] = []
    for pid in pids[:_MOST_NAMED]:
        raw = read(f"/proc/{pid}/stat", 1024)
        stat = parse_stat(pid, raw) if raw else None
        if stat is None:
            names.append(f"pid {pid}")
        elif stat.state in _STATES:
            names.append(f"{stat.name} (pid {pid}, {_STATES[stat.state]})")
        else:
            names.append(f"{stat.name} (pid {pid})")
    more = f" and {len(pids) - _MOST_NAMED} more" if len(pids) > _MOST_NAMED else ""
    return ", ".join(names) + more
