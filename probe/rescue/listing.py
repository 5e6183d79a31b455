"""What is in a rescue, in the form in which one probe tells another, and the checksum that both ends take."""

import contextlib
import hashlib
import json
import os
import stat
import zlib
from typing import Dict, List, NamedTuple, Optional

from ..base.refusal import Refusal
from .copying import CHUNK, stretches
from .save import opened_folder
from .stored import opened_rescue
from .walking import ENTER, FILE, LINK, Entry, Walk

MOST_LISTED = 500000
LONGEST_LISTING = 256 << 20
MOST_LINKS = 40


class Item(NamedTuple):
    path: str
    is_folder: bool
    size: int
    room: int  # on the disk: less than its size where it has holes
    mode: int
    modified: int  # nanoseconds
    stored_as: str  # differs from its path for a link, which HTCondor sends as the file that it leads to


def list_rescue(path: str) -> List[Item]:
    entries: Dict[str, Entry] = {}
    with opened_rescue(path) as folder, opened_folder("files", folder) as top:
        for entry in Walk(top, contextlib.ExitStack, reading=False).entries():
            if entry.kind in (FILE, ENTER, LINK):
                entries[entry.path] = entry
            if len(entries) > MOST_LISTED:
                raise Refusal(f"{path} holds over {MOST_LISTED:,} files, too many to deliver", "Copy them with rsync.")
    items: List[Item] = []
    for name, entry in entries.items():
        stored = _followed(entry, entries)
        if stored and stored.status:
            status = stored.status
            room = min(status.st_size, status.st_blocks * 512)
            mode = stat.S_IMODE(status.st_mode)
            items.append(Item(name, stored.kind == ENTER, status.st_size, room, mode, status.st_mtime_ns, stored.path))
    return items


def _followed(entry: Entry, entries: Dict[str, Entry]) -> Optional[Entry]:
    """By the listing alone, never through the file system. None for a link to anything but a file."""
    if entry.kind != LINK:
        return entry
    for _ in range(MOST_LINKS):
        target = entries.get(os.path.normpath(os.path.join(os.path.dirname(entry.path), entry.text)))
        if target is None or target.kind == ENTER:
            return None
        if target.kind == FILE:
            return target
        entry = target
    return None


def pack(items: List[Item]) -> str:
    return zlib.compress(json.dumps(items).encode()).hex()


def unpack(listing: str) -> List[Item]:
    """It comes from an execute node, so no name in it may lead out of a folder."""
    try:
        rows = json.loads(zlib.decompressobj().decompress(bytes.fromhex(listing), LONGEST_LISTING).decode())
        items = [
            Item(str(path), bool(is_folder), int(size), int(room), int(mode), int(modified), str(stored_as))
            for path, is_folder, size, room, mode, modified, stored_as in rows
        ]
    except (ValueError, TypeError, zlib.error):
        raise Refusal("The list of the rescue's files is damaged") from None
    for item in items:
        if "\0" in item.path or {"", ".", ".."} & set(item.path.split("/")):
            raise Refusal(f"The list of the rescue's files has a name that no sandbox can hold: {item.path}")
    return items


def checksum(fd: int) -> str:
    """SHA-256 of the size and of each block that is not all zeros, so that holes take no time and do not count."""
    size = os.fstat(fd).st_size
    digest = hashlib.sha256(b"%d\n" % size)
    next_block = 0
    for start, end in stretches(fd, size):
        for position in range(max(next_block, start - start % CHUNK), end, CHUNK):
            block = os.pread(fd, CHUNK, position)
            if block != bytes(len(block)):
                digest.update(b"%d\n" % position)
                digest.update(block)
            next_block = position + CHUNK
    return digest.hexdigest()
