"""Words for a fault in condortop itself."""

import os
import traceback

from ..model.problem import Problem


def fault_text(error: BaseException) -> str:
    if os.environ.get("CONDORTOP_DEBUG"):
        traceback.print_exception(error)
    frames = traceback.extract_tb(error.__traceback__)
    text = f"{type(error).__name__}: {str(error)[:200]}"
    if frames:
        text += f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}"
    return text


def fault_problem(error: BaseException) -> Problem:
    cure = "Please report it; CONDORTOP_DEBUG=1 prints the details."
    return Problem(f"a fault in condortop ({fault_text(error)})", cure)
