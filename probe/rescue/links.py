"""Where the symbolic links of a saved sandbox lead."""

import errno
import os
from typing import Dict, List, Optional

from ..base.owner import account_named, open_by, open_regular
from ..base.refusal import Refusal

MOST_LINKS = 40  # in one path, as in Linux


def resolve(name: str, links: Dict[str, str], sandbox: str) -> Optional[str]:
    """Follows a link by the list of links alone, never through the file system.

    The result is relative to the sandbox if it is inside, absolute if it is outside, and None for a loop.
    """
    top = sandbox.strip("/").split("/")
    reached: List[str] = list(top)
    waiting = name.split("/")[::-1]
    followed = 0
    while waiting:
        part = waiting.pop()
        if part == "..":
            del reached[-1:]
        elif part not in ("", "."):
            reached.append(part)
            if reached[: len(top)] != top:  # it is outside the sandbox, where no links are known
                continue
            target = links.get("/".join(reached[len(top) :]))
            if target is None:
                continue
            followed += 1
            if followed > MOST_LINKS:
                return None
            reached = [] if target.startswith("/") else reached[:-1]
            waiting += target.split("/")[::-1]
    if reached[: len(top)] == top and reached != top:
        return "/".join(reached[len(top) :])
    return "/" + "/".join(reached)


def open_outside(account_name: str, path: str) -> int:
    """Opens a link's target with the rights of the job that made the link."""
    account = account_named(account_name)
    if account is None or account.uid == 0:
        raise Refusal(f"{path} is not read, since the job's account is not known")
    return open_by(account, lambda: _open_plainly(path))


def _open_plainly(path: str) -> int:
    """Opens a regular file outside /proc, which would describe condortop itself and lead to its open files."""
    real = os.path.realpath(path)
    if os.path.isdir(real):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    fd = open_regular(real, follow=False)
    if real.startswith("/proc/") or os.readlink(f"/proc/self/fd/{fd}") != real:
        os.close(fd)
        raise Refusal(f"{path} is not a plain file")
    return fd
