"""Points the commands in a piece of advice at a job's schedd."""

import re
import shlex

_TOOL = re.compile(r"`condor_(?:q|qedit|hold|release|rm|vacate_job|history)(?= )")
_OWN = re.compile(r"`condortop why(?= )")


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
