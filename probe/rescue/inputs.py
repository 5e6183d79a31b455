"""Which of a sandbox's files came as input, and whether the job has changed them. It runs as the job's owner."""

import os
from typing import Dict, List, NamedTuple, Optional, Sequence

from .job_ad import URL, JobAd
from .listing import Item, holds

CLOCK_SLACK = 60  # seconds between the submit host's clock and the execute node's
_LISTS = ("TransferInput", "PublicInputFiles", "CommonInputFiles")
_SINGLE = ("In", "ContainerImage", "Cmd")
ATTRIBUTES = (*_LISTS, *_SINGLE, "TransferPlugins", "JobCurrentStartExecutingDate")


class JudgedInputs(NamedTuple):
    """The files that came as input, as their places in the listing."""

    unchanged: List[int]  # inputs that HTCondor would not send back
    copied: List[int]  # those whose source has the same content now


class Inputs:
    def __init__(self, ad: JobAd, spool: str) -> None:
        self._ad = ad
        cluster, proc = int(ad.get("ClusterId") or 0), int(ad.get("ProcId") or 0)
        # An evicted job leaves the files that it has changed there, for its next run.
        self._intermediate = f"{spool}/{cluster % 10000}/{proc % 10000}/cluster{cluster}.proc{proc}.subproc0"
        self._sources: Dict[str, Optional[str]] = {}  # by the name in the sandbox; None for one from a URL
        self._unpacked: List[str] = []  # folders of which only the content was sent
        entries = [name for attribute in _LISTS for name in ad.names(attribute)]
        entries += [ad.text(attribute) for attribute in _SINGLE]
        entries += [plugin.partition("=")[2].strip() for plugin in ad.text("TransferPlugins").split(";")]
        for entry in filter(None, entries):
            self._add(entry)

    def _add(self, entry: str) -> None:
        if URL.match(entry):
            self._sources[os.path.basename(entry.partition("?")[0])] = None
            self._sources[os.path.basename(entry)] = None
            return
        source = os.path.join(self._ad.folder, entry)
        if self._ad.get("PreserveRelativePaths") is True and not os.path.isabs(entry):
            self._sources[os.path.normpath(entry)] = source
        if entry.endswith("/") or os.path.normpath(entry) == ".":
            self._unpacked.append(source)
        else:
            self._sources.setdefault(os.path.basename(entry), source)

    def judge(self, items: Sequence[Item]) -> JudgedInputs:
        judged = JudgedInputs([], [])
        for number, item in enumerate(items):
            if item.is_folder or item.stream:
                continue
            source = self._source_of(item.path)
            if source is None and item.path not in self._sources:
                continue
            is_copied = source is not None and holds(source, item)
            if is_copied:
                judged.copied.append(number)
            if self._is_unchanged(item, source, is_copied):
                judged.unchanged.append(number)
        return judged

    def _source_of(self, path: str) -> Optional[str]:
        parts = path.split("/")
        for length in range(len(parts), 0, -1):
            source = self._sources.get("/".join(parts[:length]))
            if source is not None:
                return os.path.join(source, *parts[length:])
        candidates = (os.path.join(folder, path) for folder in self._unpacked)
        return next(filter(os.path.lexists, candidates), None)

    def _is_unchanged(self, item: Item, source: Optional[str], is_copied: bool) -> bool:
        """True if the job left this input as it came.

        The content decides. The times count only where the source is no longer as it was sent.
        """
        if self._intermediate != self._ad.folder and os.path.lexists(os.path.join(self._intermediate, item.path)):
            return False
        if is_copied:
            return bool(item.is_untouched) or self._has_time_of_transfer(item)
        if source is not None and self._is_as_it_was_sent(source):
            return False
        if item.is_untouched is None:
            return self._has_time_of_transfer(item)
        return item.is_untouched

    def _has_time_of_transfer(self, item: Item) -> bool:
        """True if the file still has the time that HTCondor stamps on what it sends, in whole seconds."""
        seconds, fraction = divmod(item.modified, 10**9)
        started, executing = self._ad.run_started, self._ad.get("JobCurrentStartExecutingDate")
        if fraction or started is None or not isinstance(executing, int):
            return False
        return started - CLOCK_SLACK <= seconds <= executing + CLOCK_SLACK

    def _is_as_it_was_sent(self, source: str) -> bool:
        try:
            return os.stat(source).st_ctime < (self._ad.run_started or 0)
        except OSError:
            return False
