"""A kill or a restart destroys the evidence of where its target was stuck, so that is taken first, and kept."""

import json
import os
import time
from collections import Counter
from typing import TYPE_CHECKING, List, Optional

from ..base.refusal import Refusal, explain
from ..processes.family import Member
from ..waits.calls import where_stuck
from . import audit

if TYPE_CHECKING:
    from ...sources.remote.waits import StackReport

NAME = "stuck.txt"


def listing(report: "StackReport") -> str:
    """Returns the report's fields, one a line, and then its stacks. Values are quoted: a job chooses its names."""
    lines: List[str] = []
    for field, value in report.items():
        if field == "waits":
            lines += [f"waits.{name}: {json.dumps(each)}" for name, each in (report["waits"] or {}).items()]
        elif field not in ("samples", "kernel_stack", "read_only") and value is not None:
            lines.append(f"{field}: {json.dumps(value)}")
    for stack, count in Counter(report["samples"]).most_common():
        lines += ["", f"{count} of {len(report['samples'])} samples:", *("  " + frame for frame in stack.splitlines())]
    if report["kernel_stack"]:
        lines += ["", "kernel stack:", *("  " + frame for frame in report["kernel_stack"])]
    return "\n".join(lines) + "\n"


class StuckEvidence:
    """Where one plan's target was stuck. A failure to take or to save this never stops a step."""

    def __init__(self) -> None:
        self.rescues: List[str] = []  # the `files` folders of the plan's rescues
        self.is_taken = False
        self._text: Optional[str] = None
        self._name = ""

    def take(self, target: Member) -> None:
        self.is_taken = True
        self._name = f"pid-{target.pid}-{time.strftime('%Y%m%dT%H%M%S')}.txt"
        try:
            self._text = listing(where_stuck(target))
        except (OSError, Refusal):  # it has just ended
            self._text = None

    def keep(self) -> List[str]:
        """Saves the text beside the first rescued sandbox, or else beside the audit log. Returns notes for the user."""
        text, self._text = self._text, None
        if text is None:
            return []
        try:
            if self.rescues:
                path = os.path.join(os.path.dirname(self.rescues[0]), NAME)
            else:
                path = os.path.join(os.path.dirname(audit.log_path()), "stuck", self._name)
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(text.encode(errors="replace"))
        except OSError as error:
            return [f"Where it was stuck could not be saved: {explain(error).why}."]
        return [f"Where it was stuck is saved in {path}"]
