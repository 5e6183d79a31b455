"""A kill or a restart destroys the evidence of where its target was stuck, so that is taken first, and kept."""

import os
import time
from typing import List, Optional

from ..base.refusal import Refusal, explain
from ..processes.family import Member
from ..waits.calls import where_stuck
from . import audit

NAME = "stuck.txt"


class Evidence:
    """Of one plan. Failing to take or to keep it never stops a step."""

    def __init__(self) -> None:
        self.rescues: List[str] = []  # the `files` folders of the plan's rescues
        self.is_taken = False
        self._text: Optional[str] = None
        self._name = ""

    def take(self, target: Member) -> None:
        self.is_taken = True
        self._name = f"pid-{target.pid}-{time.strftime('%Y%m%dT%H%M%S')}.txt"
        try:
            self._text = where_stuck(target)
        except (OSError, Refusal):  # it has just ended
            self._text = None

    def keep(self) -> List[str]:
        """Beside the first rescued sandbox, or else beside the audit log. Returns the notes for the user."""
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
