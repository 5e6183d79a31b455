"""The conditions that a site adds to a job's own: in the schedd's transforms and policy, and the negotiator's."""

import re
from typing import TYPE_CHECKING, Dict, Optional

from ..condor.installations import MasterInstallation
from ..condor.query import CONFIG, ToolQuery, ask
from .expressions import Ad, clauses, references, rescoped

if TYPE_CHECKING:
    from ...sources.remote.queue import Clause

START_VANILLA = "START_VANILLA_UNIVERSE"
_DEADLINE = 10
_OF_THE_SCHEDD = r"^(SCHEDD\.)?(JOB_TRANSFORM_.+|APPEND_REQ.+|START_VANILLA_UNIVERSE)$"
# For each setting that is a condition of every match, its scopes as a job's requirements would write them.
_SCOPES = {
    START_VANILLA: {"job": "MY", "slot": "TARGET"},
    "NEGOTIATOR_SLOT_CONSTRAINT": {"": "TARGET", "my": "TARGET"},
    "NEGOTIATOR_JOB_CONSTRAINT": {"": "MY", "my": "MY"},
}


def schedd_settings(installation: MasterInstallation, schedd: Optional[str], pool: Optional[str]) -> Dict[str, str]:
    """Returns the running schedd's settings that add to jobs' requirements. Raises Refusal if it does not answer."""
    query = ToolQuery(CONFIG, constraint=_OF_THE_SCHEDD, kind="schedd", name=schedd, pool=pool if schedd else None)
    found = ask(installation, query, _DEADLINE).ads()
    found.sort(key=lambda ad: len(ad["Name"]))  # the schedd's own setting comes last, and wins
    settings = {re.sub(r"^SCHEDD\.", "", ad["Name"].upper()): ad["Value"][1] for ad in found}
    wanted = [name for name in settings if not name.startswith("JOB_TRANSFORM_")]
    wanted += ["JOB_TRANSFORM_" + name for name in re.findall(r"\w+", settings.get("JOB_TRANSFORM_NAMES", ""))]
    return {name: settings[name.upper()] for name in wanted if settings.get(name.upper())}


class SitePolicy:
    def __init__(self, settings: Dict[str, str]) -> None:
        """`settings` are the schedd's and the negotiator's, by name."""
        self._settings = settings
        self.conditions: Dict[str, str] = {}  # by setting, those that a job and a slot are enough to evaluate
        for name, scopes in _SCOPES.items():
            condition = rescoped(settings.get(name, ""), scopes)
            if condition:
                self.conditions[name] = condition

    def imposed_on(self, job: Ad, is_vanilla: bool) -> Ad:
        """Returns the job's ad with the site's conditions among its requirements."""
        added = [text for name, text in self.conditions.items() if is_vanilla or name != START_VANILLA]
        if not added:
            return job
        return {**job, "requirements": " && ".join(f"({text})" for text in [job.get("requirements", "true"), *added])}

    def origin_of(self, clause: "Clause") -> str:
        """Returns the setting that made the clause or a value in it, or "" if it is the job's own."""
        for name, condition in self.conditions.items():
            if clause["text"] in clauses(condition):
                return name
        for name, value in self._settings.items():
            if name not in _SCOPES and _writes(value, clause):
                return name
        return ""


def _bare(text: str) -> str:
    """HTCondor prints an expression with spaces and brackets of its own, so texts are compared without them."""
    return re.sub(r"[\s()]", "", text).lower().replace("=?=", "is").replace("=!=", "isnt")


def _writes(setting: str, clause: "Clause") -> bool:
    """True if the transform or the appended requirement holds the clause, or sets one of its values."""
    if references(clause["text"]) and re.search(rf"{re.escape(_bare(clause['text']))}(?![\d.])", _bare(setting)):
        return True
    commands = {_bare(line).replace("=", "").strip("[];") for line in re.split(r"[\n;]", setting)}
    for name, value in clause["asked"].items():
        assignment = _bare(name + value).replace("=", "")
        if commands & {verb + assignment for verb in ("set", "set_", "evalset", "eval_set_", "default")}:
            return True
    return False
