"""The edits that give jobs new requests."""

import re
from typing import Dict, Iterable, Iterator, List, Set, Tuple

from ..base.refusal import Refusal
from ..condor.ads import LONGEST_TEXT
from .schedd import Schedd

# Each request, with the slot's attribute that must cover it.
OFFERED_AS = {"RequestCpus": "Cpus", "RequestMemory": "Memory", "RequestDisk": "Disk", "RequestGPUs": "GPUs"}
_EDITABLE = (*OFFERED_AS, "JobPrio")
_PART = LONGEST_TEXT - 100
_PARTS = 30


def has_requests(requests: Dict[str, int]) -> str:
    """Returns a constraint that matches the jobs which have these requests."""
    if not set(requests) <= set(_EDITABLE):
        raise Refusal(f"Only these can be edited: {', '.join(_EDITABLE)}")
    return "&&".join(f"{name}=?={int(value)}" for name, value in requests.items()) or "true"


def edits_for(schedd: Schedd, jobs: Iterable[str], requests: Dict[str, int]) -> Iterator[Tuple[Set[str], List[str]]]:
    """Yields the jobs in groups, each with its arguments for condor_qedit."""
    has_requests(requests)
    by_requirements: Dict[str, Set[str]] = {}
    for job, text in _requirements_of(schedd, jobs).items():
        by_requirements.setdefault(text, set()).add(job)
    for before, alike in by_requirements.items():
        edits = [f"{name}={int(value)}" for name, value in requests.items()]
        after = with_clauses(before, requests)
        if after != before:
            edits.append(f"Requirements={after}")
        yield alike, edits


def _requirements_of(schedd: Schedd, jobs: Iterable[str]) -> Dict[str, str]:
    """Returns each job's Requirements. Long ones are asked for in parts, since a reply's text is cut short."""
    whole = "unparse(Requirements)"
    texts = {job: str(text) for job, (text,) in schedd.rows(jobs, [f"substr({whole},0,{_PART})"]).items()}
    for start in range(_PART, _PART * _PARTS, _PART):
        longer = [job for job, text in texts.items() if len(text.encode()) >= start]
        if not longer:
            return texts
        for job, (part,) in schedd.rows(longer, [f"substr({whole},{start},{_PART})"]).items():
            texts[job] += part
    raise Refusal("a job's Requirements are too long to edit")


def with_clauses(requirements: str, requests: Dict[str, int]) -> str:
    """Returns the requirements with a clause for each request.

    condor_submit adds a clause only for what a job asks for. Without one, the job can run in a slot that lacks it.
    """
    for name, value in requests.items():
        if name not in OFFERED_AS:
            continue
        clause = f"TARGET.{OFFERED_AS[name]} >= {name}"
        if value == 0:  # a machine without GPUs does not advertise that it has none
            requirements = re.sub(re.escape(clause), "true", requirements, flags=re.IGNORECASE)
        elif name.lower() not in requirements.lower():
            requirements = f"({requirements}) && ({clause})"
    return requirements
