"""Another machine's logs by way of its master, for nodes that SSH does not reach."""

import os
import re
import threading
import time
from collections import OrderedDict
from typing import IO, TYPE_CHECKING, Tuple

from ..base.refusal import Refusal
from ..condor.fetchlog import fetch_log, lacks_log
from ..condor.installations import MasterInstallation
from .paging import read_page

if TYPE_CHECKING:
    from ...sources.remote.logs import CopyPageArgs, FetchArgs, FetchedLog, LogPage

LARGEST = 256 << 20
_KEPT = 16
_HOST = re.compile(r"\w[\w.@-]{0,254}")
_LOG = re.compile(r"[A-Z][A-Z_]{0,40}(?:\.\w[\w.-]{0,80})?")
_CURE = "condor_fetchlog needs ADMINISTRATOR access to that machine's master."


class NoSuchLog(Refusal):
    """The master has answered that its machine has no such log."""


class Fetched:
    """The last few copies, in files without a name."""

    def __init__(self) -> None:
        self._files: "OrderedDict[Tuple[str, str], IO[bytes]]" = OrderedDict()
        self._lock = threading.Lock()
        self._turn = threading.Semaphore(3)

    def fetch(self, installation: MasterInstallation, args: "FetchArgs") -> "FetchedLog":
        host, log, pool = str(args["machine"]), str(args["log"]), args.get("pool")
        if not (_HOST.fullmatch(host) and _LOG.fullmatch(log)) or str(pool).startswith("-"):
            raise Refusal("{!r} on {!r} is not the name of a log on a machine".format(log, host))
        import tempfile  # slow to import, and seldom needed

        file = tempfile.TemporaryFile()  # noqa: SIM115

        def keep(data: bytes) -> None:
            if file.tell() + len(data) > LARGEST:
                raise Refusal("{}'s {} log is larger than {} MB".format(host, log, LARGEST >> 20), "Use SSH.")
            file.write(data)

        try:
            with self._turn:
                result = fetch_log(installation, host, log, pool, keep)
            if not result.ok:
                if lacks_log(result):
                    raise NoSuchLog(f"{host} has no {log} log")
                raise Refusal(f"condor_fetchlog: {result.why}", "" if result.timed_out else _CURE)
        except BaseException:
            file.close()
            raise
        size = file.seek(0, os.SEEK_END)
        with self._lock:
            if (host, log) in self._files:
                self._files.pop((host, log)).close()
            self._files[host, log] = file
            while len(self._files) > _KEPT:
                self._files.popitem(last=False)[1].close()
        return {"end": size, "modified": time.time()}

    def read(self, args: "CopyPageArgs") -> "LogPage":
        with self._lock:
            file = self._files.get((args["machine"], args["log"]))
            if file is None:
                raise Refusal("the copy of that log is no longer kept", "Fetch it again.")
            return read_page(file, args)
