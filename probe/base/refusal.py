"""Failures, as the user should read them."""

import os


class Refusal(Exception):
    """Why the probe cannot or will not do something, and what to do about it."""

    def __init__(self, why: str, cure: str = "") -> None:
        super().__init__(why)
        self.why = why
        self.cure = cure


def explain(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError):
        why = str(error.strerror or error)
        if error.filename:
            why = f"{error.filename}: {why}"
        if isinstance(error, PermissionError):
            return Refusal(why, "Run as root, or with --sudo.")
        return Refusal(why)
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    place = f" at {os.path.basename(last.tb_frame.f_code.co_filename)}:{last.tb_lineno}" if last else ""
    return Refusal(f"a fault in condortop's probe: {error!r}{place}", "Please report it.")
