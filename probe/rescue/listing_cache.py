"""Keeps the listings of the rescues that are being delivered."""

import threading
from typing import TYPE_CHECKING, Dict, Tuple

from ..context import Context
from . import listing

if TYPE_CHECKING:
    from ...sources.remote.rescues import RescueArgs

MOST_LISTINGS = 8


class ListingCache:
    """The latest listings. Every batch refers to one, and taking the checksums reads the whole rescue."""

    def __init__(self) -> None:
        self._kept: Dict[Tuple[str, ...], listing.RescueListing] = {}  # by the rescue's path and the links followed
        self._lock = threading.Lock()

    def get(self, args: "RescueArgs", afresh: bool = False) -> listing.RescueListing:
        path, follow = args["path"], args["follow"]
        known = self._kept.get((path, *follow))
        if known is not None and not afresh:
            return known
        if follow:
            known = listing.with_links_followed(path, self.get({"path": path, "follow": []}), follow)
        else:
            known = listing.list_rescue(path)
        with self._lock:
            self._kept = dict(list(self._kept.items())[1 - MOST_LISTINGS :])
            self._kept[(path, *follow)] = known
        return known


def listings(context: Context) -> ListingCache:
    return context.shared.setdefault("rescue listings", ListingCache())
