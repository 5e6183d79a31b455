"""The commands in a piece of advice, and how they are pointed at a job's schedd."""

import re
import shlex
from collections.abc import Sequence

_TOOL = re.compile(r"`condor_(?:q|qedit|hold|release|rm|vacate_job|history|transfer_data)(?= )")
_OWN = re.compile(r"`condortop why(?= )")


def fetching_advice(ids: Sequence[str], owner: str) -> str:
    """How the output of completed spooled jobs, or of their clusters, gets to their owner."""
    command = " ".join(["condor_transfer_data", *ids])
    return f"Run `{command}` as {owner}, where it was submitted. The output is deleted when the job leaves the queue."


def aimed_at(advice: str, schedd: str, pool: str | None = None) -> str:
    """Adds the schedd and the pool to each command in `advice`.

    Without them, a pasted command would reach the job of that id on the machine's first schedd.
    """
    options = [("name", schedd)]
    if pool:
        options.append(("pool", pool))

    def adding(dashes: str) -> str:
        return "".join(f" {dashes}{option} {shlex.quote(value)}" for option, value in options)

    advice = _TOOL.sub(lambda tool: tool[0] + adding("-"), advice)
    return _OWN.sub(lambda command: command[0] + adding("--"), advice)
