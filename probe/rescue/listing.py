"""What is in a rescue, in the form in which one probe tells another, and the checksum that both ends take."""

import contextlib
import hashlib
import json
import os
import stat
import zlib
from typing import Dict, List, NamedTuple, Optional

from ..base.owner import open_regular
from ..base.refusal import Refusal
from .copying import CHUNK, stretches
from .links import open_outside, resolve
from .save import opened_folder
from .stored import opened_rescue, read_remarks
from .walking import ENTER, FILE, LINK, Walk

MOST_LISTED = 500000
LONGEST_LISTING = 512 << 20


class Item(NamedTuple):
    path: str
    is_folder: bool = False
    size: int = 0
    room: int = 0  # the bytes on the disk: less than its size where it has holes
    mode: int = 0
    modified: int = 0  # nanoseconds
    checksum: str = ""
    # HTCondor sends a link as the file that it leads to. That file's path is absolute if it is outside the sandbox.
    stored_as: str = ""
    is_untouched: Optional[bool] = None  # True if unchanged since the job began; None where that is not known
    stream: str = ""  # if set, the item is not a file of the job's but the unsent end of this stream


class RescueListing(NamedTuple):
    items: List[Item]
    absent: List[str]  # names that were in the sandbox, but whose content could not be saved
    outside: List[str]  # links that lead out of the sandbox, and have not been followed


def list_rescue(path: str) -> RescueListing:
    with opened_rescue(path) as folder, opened_folder("files", folder) as top:
        remarks = read_remarks(folder)
        stored: Dict[str, Item] = {}
        links = dict(remarks.links)
        for entry in Walk(top, contextlib.ExitStack, keeps_all=True).entries():
            if entry.kind == LINK:
                links[entry.path] = entry.text
            elif entry.kind == ENTER:
                stored[entry.path] = Item(entry.path, is_folder=True)
            elif entry.kind == FILE:
                is_untouched = None if remarks.untouched is None else entry.path in remarks.untouched
                stream = remarks.streams.get(entry.path, "")
                stored[entry.path] = _item(entry.path, entry.fd)._replace(is_untouched=is_untouched, stream=stream)
            if len(stored) + len(links) > MOST_LISTED:
                raise Refusal(f"{path} holds over {MOST_LISTED:,} files, too many to deliver", "Copy them with rsync.")
    listing = RescueListing(list(stored.values()), list(remarks.unread), [])
    for name in links:
        target = resolve(name, links, remarks.sandbox)
        if target is not None and os.path.isabs(target):
            listing.outside.append(name)
        elif target in remarks.unread:
            listing.absent.append(name)
        elif target in stored and not stored[target].is_folder:
            listing.items.append(stored[target]._replace(path=name, is_untouched=False))
    return listing


def _item(path: str, fd: int) -> Item:
    status = os.fstat(fd)
    room = min(status.st_size, status.st_blocks * 512)
    return Item(path, False, status.st_size, room, stat.S_IMODE(status.st_mode), status.st_mtime_ns, checksum(fd), path)


def with_links_followed(path: str, listing: RescueListing, names: List[str]) -> RescueListing:
    """Adds what those links lead to. HTCondor deletes nothing outside a sandbox, so it was not saved."""
    with opened_rescue(path) as folder:
        remarks = read_remarks(folder)
        links = dict(remarks.links)
        with opened_folder("files", folder) as top:
            entries = Walk(top, contextlib.ExitStack, reading=False, keeps_all=True).entries()
            links.update((entry.path, entry.text) for entry in entries if entry.kind == LINK)
    followed = RescueListing(list(listing.items), list(listing.absent), sorted(set(listing.outside) - set(names)))
    for name in sorted(set(names) & set(listing.outside)):
        target = str(resolve(name, links, remarks.sandbox))
        try:
            fd = open_outside(remarks.account, target)
        except (IsADirectoryError, FileNotFoundError):  # HTCondor passes over such a link
            continue
        except (OSError, Refusal):
            followed.absent.append(name)
            continue
        try:
            followed.items.append(_item(name, fd)._replace(stored_as=target, is_untouched=False))
        finally:
            os.close(fd)
    return followed


def pack(listing: RescueListing) -> str:
    return zlib.compress(json.dumps(listing).encode(), 1).hex()


def unpack(packed: str) -> RescueListing:
    """Reads a packed listing. It comes from an execute node, so any name that leads out of a folder is refused."""
    try:
        text = zlib.decompressobj().decompress(bytes.fromhex(packed), LONGEST_LISTING).decode()
        rows, absent, outside = json.loads(text)
        listing = RescueListing([Item(*row) for row in rows], list(absent), list(outside))
        names = [*(item.path for item in listing.items), *listing.absent, *listing.outside]
        unfit = [name for name in names if "\0" in name or {"", ".", ".."} & set(name.split("/"))]
    except (ValueError, TypeError, AttributeError, zlib.error):
        raise Refusal("The list of the rescue's files is damaged") from None
    if unfit:
        raise Refusal(f"The list of the rescue's files has a name that no sandbox can hold: {unfit[0]}")
    return listing


def checksum(fd: int, begin: int = 0) -> str:
    """SHA-256 of the size and of each block that is not all zeros, so that holes take no time and do not count.

    With `begin`, it is the checksum that the file's end would have as a file of its own.
    """
    size = os.fstat(fd).st_size
    digest = hashlib.sha256(b"%d\n" % (size - begin))
    next_block = begin
    for start, end in stretches(fd, size, begin):
        for position in range(max(next_block, start - (start - begin) % CHUNK), end, CHUNK):
            block = os.pread(fd, min(CHUNK, size - position), position)
            if block != bytes(len(block)):
                digest.update(b"%d\n" % (position - begin))
                digest.update(block)
            next_block = position + CHUNK
    return digest.hexdigest()


def holds(path: str, item: Item) -> bool:
    """True if the file at that path has the item's content."""
    try:
        fd = open_regular(path)
    except (OSError, Refusal):
        return False
    try:
        return os.fstat(fd).st_size == item.size and checksum(fd) == item.checksum
    finally:
        os.close(fd)
