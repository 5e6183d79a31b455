"""Which of a sandbox's files HTCondor would have sent back, and to where. Only the schedd's ad of the job decides."""

import os
import re
from typing import Collection, Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ..base.refusal import Refusal
from .job_ad import URL, JobAd
from .listing import Item, RescueListing

ATTRIBUTES = (
    *("PreserveRelativePaths", "ShouldTransferFiles", "TransferExecutable"),
    *("JobSuccessExitCode", "ClusterId", "ProcId", "ManifestDesired", "ManifestDir"),
)
STDOUT, STDERR = "_condor_stdout", "_condor_stderr"
MOST_REMAPS = 128
_NAMED_BY = {STDOUT: "Out", STDERR: "Err"}
_STREAMED_TO = {"stdout": "Out", "stderr": "Err"}
_HTCONDORS_OWN = re.compile(
    r"(\.(job|machine|update|execution_overlay)\.ad(\.tmp)?|\.docker_(sock|stdout|stderror)|docker_stderror"
    r"|\.condor_container_launched|\.condor_pid_ns_status|\.starter\.log(\.old)?|\.\w+_plugin(\.py)?\.(in|out)"
    r"|condor_exec\.exe|_condor_checkpoint_MANIFEST\.\d+)\Z"
)
_CORE = re.compile(r"core(\.\d+)?\Z")
_REMAP = re.compile(r"((?:\\.|[^\\=;])*)=((?:\\.|[^\\;])*)")


class Ended(NamedTuple):
    """What the rescue knows of the job's end."""

    exit_code: Optional[int] = None
    exit_signal: Optional[int] = None
    written_in: Optional[str] = None  # the folder that it was seen to work in, if that is not its sandbox


class Output(NamedTuple):
    number: int  # its place in the listing
    item: Item
    path: str  # absolute, on the submit host
    url: Optional[str] = None  # where HTCondor would have sent it instead


class Outputs(NamedTuple):
    files: List[Output]
    folders: List[Output]
    missing: List[str]  # HTCondor would have sent these, and the rescue lacks them
    to_follow: List[str]  # HTCondor would have sent what these links lead to
    in_place: bool = False  # it ran on a shared file system


def is_htcondors_own(path: str) -> bool:
    return _HTCONDORS_OWN.match(path) is not None


def find_outputs(ad: JobAd, listing: RescueListing, unchanged: Collection[int], ended: Ended) -> Outputs:
    """Works out what HTCondor would have sent back. `unchanged` holds the inputs' places in the listing."""
    # Files of which the rescue has only the name go through the same steps, to learn whether they are missed.
    items = [*listing.items, *map(Item, listing.absent), *map(Item, listing.outside)]
    tails = [
        Output(number, item, os.path.join(ad.folder, ad.text(_STREAMED_TO[item.stream])))
        for number, item in enumerate(items)
        if item.stream in _STREAMED_TO
    ]
    if _wrote_in_place(ad, ended):
        return Outputs(tails, [], [], [], in_place=True)
    named, missing = _sent_names(ad, items, unchanged, ended)
    rules = _remaps(ad)
    found = Outputs(tails, [], missing, [])
    placed = (_placed(ad, rules, number, items[number], name) for number, name in named)
    # Of two files for one place, HTCondor leaves the later.
    for output in {each.path: each for each in placed}.values():
        number = output.number
        if number >= len(listing.items) + len(listing.absent):
            found.to_follow.append(output.item.path)
        elif number >= len(listing.items):
            found.missing.append(output.item.path)
        elif output.item.is_folder:
            found.folders.append(output)
        elif output.path != os.devnull:
            found.files.append(output)
    return found


def _wrote_in_place(ad: JobAd, ended: Ended) -> bool:
    """True if the job wrote straight to its folder. With IF_NEEDED, only the execute node knew that."""
    transfer = ad.text("ShouldTransferFiles").upper()
    if transfer == "NO":
        return True
    if transfer == "YES":
        return False
    return ended.written_in == ad.folder


def _sent_names(
    ad: JobAd, items: Sequence[Item], unchanged: Collection[int], ended: Ended
) -> Tuple[List[Tuple[int, str]], List[str]]:
    """Returns each sent file's place with the name that it is sent under, and the listed names that match no file."""
    named: List[Tuple[int, str]] = []
    missing: List[str] = []
    at_top = {number: item for number, item in enumerate(items) if "/" not in item.path and not item.is_folder}
    for number, item in list(at_top.items()):
        if item.path in _NAMED_BY:
            named.append((number, ad.text(_NAMED_BY[item.path]) or item.path))
        elif ended.exit_signal is not None and _CORE.match(item.path):
            named.append((number, f"core.{ad.get('ClusterId')}.{ad.get('ProcId')}"))
        elif not item.stream and not is_htcondors_own(item.path):
            continue
        del at_top[number]
    if _sends_only_streams(ad, ended):
        return named, missing
    keeps_paths = ad.get("PreserveRelativePaths") is True
    if ad.text("ManifestDir") or ad.get("ManifestDesired") is True:
        manifest = ad.text("ManifestDir") or f"{ad.get('ClusterId')}_{ad.get('ProcId')}_manifest"
        named += _named_by_entry(manifest, items, keeps_paths)
    if ad.get("TransferOutput") is None:
        executable = None
        if ad.get("TransferExecutable") is not False:
            executable = os.path.basename(ad.text("Cmd"))
        changed = (number for number, item in at_top.items() if number not in unchanged and item.path != executable)
        return named + [(number, items[number].path) for number in changed], missing
    for entry in ad.names("TransferOutput"):
        found = list(_named_by_entry(entry, items, keeps_paths))
        named += found
        if not found:
            missing.append(entry)
    return named, missing


def _sends_only_streams(ad: JobAd, ended: Ended) -> bool:
    """True if the job failed by its own success_exit_code.

    HTCondor then sends back only stdout and stderr, whatever its when_to_transfer_output.
    """
    success = ad.get("JobSuccessExitCode")
    if success is None:
        return False
    return ended.exit_signal is not None or ended.exit_code not in (None, success)


def _named_by_entry(entry: str, items: Sequence[Item], keep_paths: bool) -> Iterator[Tuple[int, str]]:
    """Yields the place and the arriving name of each file for one entry of transfer_output_files.

    `a/b` arrives as `b`. For `a/`, only what is inside `a` arrives.
    """
    top = os.path.normpath(entry)
    below = "" if top == "." else top + "/"
    only_contents = entry.endswith("/") or top == "."
    if keep_paths:
        cut = 0
    elif only_contents:
        cut = len(below)
    else:
        cut = top.rfind("/") + 1
    for number, item in enumerate(items):
        if item.path == top:
            if only_contents and item.is_folder:
                yield number, "."
            else:
                yield number, item.path[min(cut, top.rfind("/") + 1) :]
        elif item.path.startswith(below) and _is_jobs_own(item):
            yield number, item.path[cut:]


def _is_jobs_own(item: Item) -> bool:
    """False for HTCondor's own files, and for stdout and stderr, which are sent in their own way."""
    if item.stream or item.path in _NAMED_BY:
        return False
    return not is_htcondors_own(item.path)


def _remaps(ad: JobAd) -> Dict[str, str]:
    rules: Dict[str, str] = {}
    for sides in _REMAP.findall(ad.text("TransferOutputRemaps")):
        name, target = (re.sub(r"\\(.)", r"\1", side.strip()) for side in sides)
        rules.setdefault(name, target)
    return rules


def _remapped(rules: Dict[str, str], name: str, level: int = 0) -> str:
    """Applies the remaps to a name. A rule's result is remapped again, and a name without a rule follows its folder."""
    if level > MOST_REMAPS:
        raise Refusal("The job's transfer_output_remaps go round in a circle", "Mend them with condor_qedit.")
    if name in rules and rules[name] != name:
        return _remapped(rules, rules[name], level + 1)
    folder, slash, last = name.rpartition("/")
    if not folder or not rules:
        return name
    return _remapped(rules, folder, level) + slash + last


def _placed(ad: JobAd, rules: Dict[str, str], number: int, item: Item, name: str) -> Output:
    destination = ad.text("OutputDestination")
    if name == os.devnull:
        return Output(number, item, name)
    if URL.match(name):
        return Output(number, item, os.path.join(ad.folder, item.path), name)
    if URL.match(destination):
        local_name = os.path.basename(name) if os.path.isabs(name) else name
        return Output(number, item, os.path.join(ad.folder, local_name), destination)
    target = _remapped(rules, name)
    if URL.match(target):
        return Output(number, item, os.path.join(ad.folder, name), target)
    if target.endswith("/"):
        target += os.path.basename(name)
    return Output(number, item, os.path.join(ad.folder, ad.text("OutputDirectory"), target))
