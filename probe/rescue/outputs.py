"""Which of a sandbox's files HTCondor would have sent back, and to where. Only the schedd's ad of the job decides."""

import os
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..base.refusal import Refusal
from ..context import Json
from .listing import Item

ATTRIBUTES = (
    *("Iwd", "Out", "Err", "In", "Cmd", "TransferInput", "TransferOutput"),
    *("TransferOutputRemaps", "OutputDestination", "OutputDirectory", "PreserveRelativePaths"),
    *("ShouldTransferFiles", "JobCurrentStartExecutingDate"),
)
STDOUT, STDERR = "_condor_stdout", "_condor_stderr"
MOST_REMAPS = 128
CLOCK_SLACK = 60  # seconds between the submit host's clock and the execute node's
_HTCONDORS_OWN = re.compile(
    r"(\.(job|machine|update|execution_overlay)\.ad(\.tmp)?|\.docker_(sock|stdout|stderror)|\.condor_container_launched"
    r"|\.condor_pid_ns_status|\.starter\.log(\.old)?|\.\w+_plugin(\.py)?\.(in|out)|condor_exec\.exe"
    r"|_condor_std(out|err)|_condor_checkpoint_MANIFEST\.\d+)\Z"
)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_REMAP = re.compile(r"((?:\\.|[^\\=;])*)=((?:\\.|[^\\;])*)")


class Output(NamedTuple):
    number: int  # its place in the listing
    item: Item
    path: str  # absolute, on the submit host
    url: Optional[str] = None  # where HTCondor would have sent it instead


class Outputs(NamedTuple):
    files: List[Output]
    folders: List[Output]
    missing: List[str]  # named by transfer_output_files, and not in the rescue
    staying: int  # the job's own files that are no output
    in_place: bool = False  # it ran on a shared file system


def _text(ad: Json, name: str) -> str:
    value = ad.get(name)
    return value if isinstance(value, str) else ""


def _names(ad: Json, attribute: str) -> List[str]:
    return [name.strip() for name in _text(ad, attribute).split(",") if name.strip()]


def _remaps(ad: Json) -> Dict[str, str]:
    rules: Dict[str, str] = {}
    for sides in _REMAP.findall(_text(ad, "TransferOutputRemaps")):
        name, target = (re.sub(r"\\(.)", r"\1", side.strip()) for side in sides)
        rules.setdefault(name, target)
    return rules


def _remapped(rules: Dict[str, str], name: str, level: int = 0) -> str:
    """A rule's result is remapped again, and a name without a rule follows its folder's."""
    if level > MOST_REMAPS:
        raise Refusal("The job's transfer_output_remaps go round in a circle", "Mend them with condor_qedit.")
    if name in rules and rules[name] != name:
        return _remapped(rules, rules[name], level + 1)
    folder, slash, last = name.rpartition("/")
    if not folder or not rules:
        return name
    return _remapped(rules, folder, level) + slash + last


def _unchanged_inputs(ad: Json, items: Sequence[Item]) -> Set[str]:
    """In doubt a file counts as changed: one delivered too many does no harm."""
    inputs = {os.path.basename(name) for name in [*_names(ad, "TransferInput"), _text(ad, "In")]}
    unchanged = {os.path.basename(_text(ad, "Cmd"))}
    started = ad.get("JobCurrentStartExecutingDate")
    if isinstance(started, int):
        for item in items:
            seconds, fraction = divmod(item.modified, 10**9)
            is_stamped_by_transfer = fraction == 0 and seconds <= started  # HTCondor stamps whole seconds
            if item.path in inputs and (is_stamped_by_transfer or seconds < started - CLOCK_SLACK):
                unchanged.add(item.path)
    return unchanged


def _listed(entry: str, items: Sequence[Item], keep_paths: bool) -> Iterator[Tuple[int, str]]:
    """For one entry of transfer_output_files. `a/b` arrives as `b`, and of `a/` only what is in it."""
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
            yield number, "." if only_contents and item.is_folder else item.path[min(cut, top.rfind("/") + 1) :]
        elif item.path.startswith(below) and not _HTCONDORS_OWN.match(item.path):
            yield number, item.path[cut:]


def _streams(ad: Json, items: Sequence[Item]) -> Iterator[Tuple[int, str]]:
    names = {STDOUT: _text(ad, "Out"), STDERR: _text(ad, "Err")}
    for number, item in enumerate(items):
        if item.path in names and not item.is_folder:
            yield number, names[item.path] or item.path


def _wrote_in_place(ad: Json, seen_writing_in: Optional[str]) -> bool:
    """With IF_NEEDED, only the execute node knew."""
    transfer = _text(ad, "ShouldTransferFiles").upper()
    return transfer == "NO" or (transfer != "YES" and seen_writing_in == _text(ad, "Iwd"))


def find_outputs(ad: Json, items: Sequence[Item], seen_writing_in: Optional[str] = None) -> Outputs:
    named = list(_streams(ad, items))
    missing: List[str] = []
    inputs = _unchanged_inputs(ad, items)
    job_files = [
        number
        for number, item in enumerate(items)
        if not item.is_folder and item.path not in inputs and not _HTCONDORS_OWN.match(item.path)
    ]
    if _wrote_in_place(ad, seen_writing_in):
        return Outputs([], [], [], len(job_files), in_place=True)
    if isinstance(ad.get("TransferOutput"), str):
        for entry in _names(ad, "TransferOutput"):
            found = list(_listed(entry, items, ad.get("PreserveRelativePaths") is True))
            named += found
            if not found:
                missing.append(entry)
    else:
        named += [(number, items[number].path) for number in job_files if "/" not in items[number].path]
    rules = _remaps(ad)
    outputs = [_placed(ad, rules, number, items[number], name) for number, name in dict.fromkeys(named)]
    outputs = [each for each in outputs if each.path != os.devnull]
    files = list({each.number: each for each in reversed(outputs) if not each.item.is_folder}.values())[::-1]
    sent = {each.number for each in files}
    staying = sum(number not in sent for number in job_files)
    return Outputs(files, [each for each in outputs if each.item.is_folder], missing, staying)


def _placed(ad: Json, rules: Dict[str, str], number: int, item: Item, name: str) -> Output:
    folder = _text(ad, "Iwd")
    destination = _text(ad, "OutputDestination")
    if name == os.devnull:
        return Output(number, item, name)
    if _URL.match(name):
        return Output(number, item, os.path.join(folder, item.path), name)
    if _URL.match(destination):
        local_name = os.path.basename(name) if os.path.isabs(name) else name
        return Output(number, item, os.path.join(folder, local_name), destination)
    target = _remapped(rules, name)
    if _URL.match(target):
        return Output(number, item, os.path.join(folder, name), target)
    if target == name and item.path not in (STDOUT, STDERR):
        folder = os.path.join(folder, _text(ad, "OutputDirectory"))
    if target.endswith("/"):
        target += os.path.basename(name)
    return Output(number, item, os.path.join(folder, target))
