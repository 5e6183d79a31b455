"""Reads a rescue's files in batches, leaving out their holes."""

import contextlib
import os
from typing import TYPE_CHECKING, List, Sequence

from ..base.owner import open_regular
from .copying import CHUNK, stretches
from .links import open_outside
from .listing import Item
from .save import opened_folder
from .stored import opened_rescue, read_remarks

if TYPE_CHECKING:
    from ...sources.remote.rescues import Piece, PieceBatch

BATCH_BYTES = 2 << 20
BATCH_PIECES = 500


class _RescuedFiles:
    """Opens a rescue's files without following links. The last one's folder stays open, as the next is often there."""

    def __init__(self, rescue: int) -> None:
        self._rescue = self._folder = rescue
        self._folder_names: List[str] = []
        self._opened = contextlib.ExitStack()

    def open(self, path: str) -> int:
        if os.path.isabs(path):
            return open_outside(read_remarks(self._rescue).account, path)
        *folders, name = ["files", *path.split("/")]
        if folders != self._folder_names:
            self.close()
            for each in folders:
                self._folder = self._opened.enter_context(opened_folder(each, self._folder))
            self._folder_names = folders
        return open_regular(name, follow=False, folder=self._folder)

    def close(self) -> None:
        self._opened.close()
        self._folder, self._folder_names = self._rescue, []


class _OutgoingBatch:
    def __init__(self) -> None:
        self.pieces: "List[Piece]" = []
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return self._bytes >= BATCH_BYTES or len(self.pieces) >= BATCH_PIECES

    def add_file(self, number: int, fd: int, offset: int) -> int:
        """Returns where to go on in the next batch, or 0 once the file is whole."""
        for start, end in stretches(fd, os.fstat(fd).st_size, offset):
            for position in range(start, end, CHUNK):
                if self.is_full:
                    return position
                data = os.pread(fd, min(CHUNK, end - position), position)
                self._bytes += len(data)
                self.pieces.append({"file": number, "offset": position, "data": data.hex(), "is_last": False})
        if not self.pieces or self.pieces[-1]["file"] != number:
            self.pieces.append({"file": number, "offset": 0, "data": "", "is_last": False})
        self.pieces[-1]["is_last"] = True
        return 0


def read_batch(path: str, items: Sequence[Item], wanted: Sequence[int], first: int, offset: int) -> "PieceBatch":
    """Reads the next batch. `wanted` holds places in the listing; the pieces number those files from `first` on."""
    batch = _OutgoingBatch()
    finished = 0
    with opened_rescue(path) as rescue, contextlib.closing(_RescuedFiles(rescue)) as files:
        for number in wanted:
            if batch.is_full:
                break
            fd = files.open(items[number].stored_as)
            try:
                offset = batch.add_file(first + finished, fd, offset)
            finally:
                os.close(fd)
            if offset:
                break
            finished += 1
    return {"pieces": batch.pieces, "finished": finished, "offset": offset}
