"""Reads what `condor_q -better-analyze` printed, which is what older recordings hold on an idle job."""

import re

from ...model.text import counted
from .answer import Answer

_STEP = re.compile(r"^\[(\d+)\] +(\d+) +(.+)$", re.MULTILINE)
_REFERENCE = re.compile(r"\[(\d+)\]")
_DEFINITION = re.compile(r"^ {4}(\w+) = (.+)$", re.MULTILINE)
_TOTAL = re.compile(r"Of (\d+) (?:machines|slots)")
_COUNTS = {
    "rejected": "(?:slots )?are rejected by your job's requirements",
    "refusing": "(?:slots )?reject your job because of their own",
    "ours": "(?:slots )?match and are already running your",
    "others": "(?:slots )?match but are serving other",
    "offline": "(?:slots )?match but are currently offline",
    "free": "(?:slots )?(?:are (?:able|available)|match and are willing) to run your job",
    "drained": "(?:slots )?would match if drained",
}


def read_analysis(job: str, analysis: str, last_rejection: str) -> Answer:
    counts = {name: int(m[1]) for name, words in _COUNTS.items() if (m := re.search(rf"(\d+) {words}", analysis))}
    able = sum(counts.get(name, 0) for name in ("ours", "others", "free", "drained"))
    details = f"`condor_q -better-analyze {job}` has the details."
    if (total := _TOTAL.search(analysis)) and total[1] == "0":
        return Answer("It is idle because the collector lists no slots.", "Check the startds and the collector.", True)
    if counts.get("rejected") and not (able or counts.get("refusing") or counts.get("offline")):
        remedy = f"Ask for less, with condor_qedit. {details}"
        return Answer(f"It is idle because no slot meets {_unmet(analysis)}.", remedy, True)
    if not able and (refusing := counts.get("refusing")):
        sentence = f"It is idle because every slot that suits it ({refusing:,}) refuses it by its START expression."
        return Answer(sentence, f"See `condor_q -better-analyze -reverse -machine NAME {job}`.", True)
    if not able and (offline := counts.get("offline")):
        return Answer(f"It is idle because every slot that suits it ({offline:,}) is offline.", details, True)
    said = last_rejection.strip()
    refusal = f" The negotiator last said: {said}." if said and said != "no match found" else ""
    if counts.get("free"):
        return Answer(f"It is idle now; {counted(counts['free'], 'slot')} could run it.{refusal}", details)
    if able:
        return Answer(f"It is idle now: every slot that suits it ({able:,}) is in use.{refusal}", details)
    return Answer(f"It is idle now, and the match analysis does not say why.{refusal}", details)


def _unmet(analysis: str) -> str:
    """The conditions that fail by themselves, or else the first combination that does."""
    steps = {int(step): (int(matched), text.strip()) for step, matched, text in _STEP.findall(analysis)}
    requirements = "".join(analysis.partition(" reduces to these")[0].split())
    # A condition that no slot meets does no harm as one of several alternatives, or under a negation.
    alternatives = {int(step) for _, text in steps.values() if "||" in text for step in _refs(text)}
    failing = [
        text
        for step, (matched, text) in steps.items()
        if not matched
        and step not in alternatives
        and not re.search(rf"!\(*{re.escape(''.join(text.split()))}", requirements)
    ]
    alone = [_spelt_out(text, steps) for text in failing if "||" in text or not _refs(text)]
    if alone:
        words = f"its requirement {alone[0]}" if len(alone) == 1 else f"its requirements {'; '.join(alone)}"
    elif failing:
        words = f"these requirements together: {_spelt_out(failing[0], steps)}"
    else:
        return "its requirements as a whole"
    defined = _DEFINITION.findall(analysis)
    used = [f"{name} = {value.strip()}" for name, value in defined if re.search(rf"(?<!TARGET\.)\b{name}\b", words)]
    return words + (f", where {' and '.join(used)}" if used else "")


def _refs(text: str) -> list[str]:
    return _REFERENCE.findall(text) if text.startswith(("[", "!")) else []


def _spelt_out(text: str, steps: dict[int, tuple[int, str]], depth: int = 0) -> str:
    if not _refs(text):
        return text

    def replace(reference: re.Match[str]) -> str:
        inner = steps.get(int(reference[1]), (0, "…"))[1]
        return f"({_spelt_out(inner, steps, depth + 1)})" if _refs(inner) else inner

    return _REFERENCE.sub(replace, text)[:1000] if depth < 4 else "…"
