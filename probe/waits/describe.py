"""Finds what one thread waits for: the system call, its file, mount, pipe, lock or peer, and who is behind that."""

import os
import struct
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..processes.procfs import link, parse_stat, read
from . import syscalls
from .mounts import Mount, mount_of, mounts_of, resolve
from .peers import Peers, descriptors, lock_holders, socket_inode
from .sockets import TcpSocket, endpoint_text
from .syscalls import Syscall, syscall_of
from .tasks import Task, read_memory

if TYPE_CHECKING:
    from ...sources.remote.waits import OtherProcess, WaitFields, WaitTarget

# The kinds of wait. The names are those of `WaitKind`.
MOUNT, FILE, LOCK, PIPE, SOCKET = "mount", "file", "lock", "pipe", "socket"
CHILD, SIGNAL, THREAD, SLEEP, EVENTS, UNKNOWN = "child", "signal", "thread", "sleep", "events", "unknown"

_PATH_MAX = 4096
_MOST_NAMED = 3
_POLLFD = struct.Struct("=ihh")
_MOST_POLLED = 8  # a poll of more descriptors is an event loop
# The kind and the target of the calls whose arguments tell nothing more.
_PLAIN: Dict[str, Tuple[str, "WaitTarget"]] = {
    syscalls.SIGNAL: (SIGNAL, "signal"),
    syscalls.THREAD: (THREAD, "thread"),
    syscalls.SLEEP: (SLEEP, "timer"),
    syscalls.EVENTS: (EVENTS, "events"),
}


class Awaited(NamedTuple):
    kind: str
    target: Optional["WaitTarget"] = None
    name: str = ""  # `WaitTarget` says what this holds
    mount: Optional[Mount] = None
    others: Sequence[int] = ()  # the pids at the other end
    connection: Optional[TcpSocket] = None
    call: Optional[Syscall] = None


def describe(task: Task, peers: Peers) -> Awaited:
    call = syscall_of(task.folder)
    found = _in_call(task, call, peers) if call else Awaited(UNKNOWN)
    if task.is_blocked and found.kind in (UNKNOWN, FILE):
        found = _with_suspected_mount(task, found, peers)
    return found._replace(call=call)


def wait_fields(task: Task, awaited: Awaited) -> Optional["WaitFields"]:
    """Returns the wait as it is sent, or None if the probe may not look into the thread."""
    if awaited.call is None and awaited.target is None and not task.channel:
        return None
    fields: WaitFields = {}
    if awaited.call:
        fields["call"] = awaited.call.name
    if awaited.target:
        fields["target"] = awaited.target
    if awaited.name:
        fields["name"] = awaited.name
    if awaited.mount:
        fields["mount"] = {"path": awaited.mount.path, "type": awaited.mount.type, "source": awaited.mount.source}
    if awaited.connection:
        fields["connecting"] = awaited.connection.is_connecting
        fields["unsent"] = awaited.connection.unsent
    if awaited.others:
        fields["others"] = [_other_process(pid) for pid in awaited.others[:_MOST_NAMED]]
        fields["other_count"] = len(awaited.others)
    if task.channel and (task.is_blocked or awaited.kind == UNKNOWN):
        fields["kernel_function"] = task.channel
    if task.thread != task.pid:
        fields["thread"] = task.thread
    return fields


def _other_process(pid: int) -> "OtherProcess":
    raw = read(f"/proc/{pid}/stat", 1024)
    stat = parse_stat(pid, raw) if raw else None
    if stat is None:
        return {"pid": pid}
    return {"pid": pid, "name": stat.name, "state": stat.state}


def _in_call(task: Task, call: Syscall, peers: Peers) -> Awaited:
    if call.takes in _PLAIN:
        return Awaited(*_PLAIN[call.takes])
    if call.takes == syscalls.DESCRIPTOR:
        return _on_descriptor(task, call.descriptor, peers)
    if call.takes in (syscalls.PATH, syscalls.PATH_AT):
        path = _path_in(task, call)
        if path:
            return _on_file(task, path, peers)
    if call.takes == syscalls.LOCK:
        return _on_lock(task, call.descriptor, peers)
    if call.takes == syscalls.POLL:
        return _on_polled(task, call, peers)
    if call.takes == syscalls.CHILD:
        return Awaited(CHILD, "child", others=_awaited_children(task, call))
    return Awaited(UNKNOWN)


def _awaited_children(task: Task, call: Syscall) -> List[int]:
    if call.name == "wait4" and call.descriptor > 0:
        return [call.descriptor]
    return [int(word) for word in read(task.folder + "/children").split()]


def _path_in(task: Task, call: Syscall) -> Optional[str]:
    """Returns the absolute path that the call was given, or None if the process's memory cannot be read."""
    address, folder = call.arguments[0], "cwd"
    if call.takes == syscalls.PATH_AT:
        address = call.arguments[1]
        if call.descriptor != syscalls.AT_FDCWD:
            folder = f"fd/{call.descriptor}"
    name, ended, _ = read_memory(task.pid, address, _PATH_MAX).partition(b"\0")
    if address and not ended:
        return None
    return os.path.join(link(f"/proc/{task.pid}/{folder}") or "/", os.fsdecode(name))


def _on_file(task: Task, path: str, peers: Peers) -> Awaited:
    mounts = mounts_of(task.pid)
    path = resolve(task.pid, path, mounts)
    mount = mount_of(path, mounts)
    if mount and mount.may_hang:
        return Awaited(MOUNT, "file", path, mount, peers.fuse_servers(mount))
    if "fifo" in task.channel or "wait_for_partner" in task.channel:
        return Awaited(PIPE, "unopened_pipe", path)
    if task.is_blocked:
        return Awaited(FILE, "file", path, mount)
    return Awaited(FILE, "file", path)


def _with_suspected_mount(task: Task, found: Awaited, peers: Peers) -> Awaited:
    """Guesses the mount from the kernel function and the open files, when the call names none, as in a page fault."""
    file_system = ""
    if task.waits_for_fuse:
        file_system = "fuse"
    elif task.channel.startswith(("rpc_", "nfs")):
        file_system = "nfs"
    elif found.kind == FILE:
        return found  # it waits for a local disk
    mounts = mounts_of(task.pid)
    served = [mount for mount in mounts if mount.may_hang and mount.type != "autofs"]
    suspects = [mount for mount in served if mount.type.startswith(file_system)]
    paths = [link(f"/proc/{task.pid}/{name}") or "" for name in ("cwd", "exe")] + list(descriptors(task.pid).values())
    in_use = {mount_of(path, mounts) for path in paths if path.startswith("/")}
    used = [mount for mount in suspects if mount in in_use]
    if used:
        suspect = used[0]
    elif file_system and len(suspects) == 1:
        suspect = suspects[0]
    else:
        return found
    return Awaited(MOUNT, "suspected_mount", mount=suspect, others=peers.fuse_servers(suspect))


def _on_descriptor(task: Task, descriptor: int, peers: Peers) -> Awaited:
    opened = link(f"/proc/{task.pid}/fd/{descriptor}")
    if opened is None:
        return Awaited(UNKNOWN, "descriptor", str(descriptor))
    inode = socket_inode(opened)
    if inode:
        return _on_socket(task, inode, peers)
    if opened.startswith("pipe:") or "pipe_" in task.channel:
        others = [pid for pid in peers.across_pipe(task.pid, descriptor, opened) if pid != task.pid]
        path = opened if opened.startswith("/") else ""
        return Awaited(PIPE, "pipe", path, others=others)
    if opened.startswith("/"):
        return _on_file(task, opened, peers)
    return Awaited(EVENTS, "file", opened)


def _on_socket(task: Task, inode: int, peers: Peers) -> Awaited:
    tcp = peers.tcp.get(inode)
    if tcp:
        if tcp.is_listening:
            return Awaited(EVENTS, "listening_port", str(tcp.local[1]))
        return Awaited(SOCKET, "connection", endpoint_text(tcp.remote), others=peers.across_tcp(tcp), connection=tcp)
    unix = peers.unix.get(inode)
    if unix is None:
        return Awaited(SOCKET, "socket")
    name = unix.name
    peer = peers.unix.get(unix.peer or 0)
    if peer and peer.name:
        name = peer.name
    others = [pid for pid in peers.with_socket(unix.peer) if pid != task.pid]
    return Awaited(SOCKET, "local_socket", name, others=others)


def _on_lock(task: Task, descriptor: int, peers: Peers) -> Awaited:
    if task.is_blocked:
        return _on_descriptor(task, descriptor, peers)
    path = link(f"/proc/{task.pid}/fd/{descriptor}") or ""
    return Awaited(LOCK, "lock", path, others=lock_holders(task.pid, descriptor))


def _on_polled(task: Task, call: Syscall, peers: Peers) -> Awaited:
    count = call.arguments[1] & 0xFFFFFFFF
    if count == 0:
        return Awaited(*_PLAIN[syscalls.SLEEP])
    if count > _MOST_POLLED:
        return Awaited(*_PLAIN[syscalls.EVENTS])
    array = read_memory(task.pid, call.arguments[0], _POLLFD.size * count)
    polled = [_POLLFD.unpack_from(array, at * _POLLFD.size)[0] for at in range(len(array) // _POLLFD.size)]
    awaited = [_on_descriptor(task, descriptor, peers) for descriptor in polled if descriptor >= 0]
    if len(awaited) == 1:
        return awaited[0]
    # Libraries add a descriptor of their own, to be woken by. It has nobody at its other end.
    with_peer = [each for each in awaited if each.kind == SOCKET or each.others]
    if len(with_peer) == 1:
        return with_peer[0]
    return Awaited(*_PLAIN[syscalls.EVENTS])
