"""The shapes that the user has silenced from the screen, in a configuration file of their own."""

import os

from ...model.problem import Problem
from ...model.text import printable
from .settings import silenced_file

_HEADING = "# Unexplained errors that were silenced from the screen. Delete an entry to undo it.\nversion = 1\n"


def keep_silenced(shape: str, line: str) -> str:
    """Adds the shape, with its line as a comment, and returns the file's path. Raises Problem."""
    path = silenced_file()
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "a", encoding="utf-8") as file:
            heading = "" if file.tell() else _HEADING
            file.write(f'{heading}\n# {printable(line[:200])}\n[[silence]]\nshape = "{shape}"\n')
    except OSError as error:
        cure = f'Add shape = "{shape}" to a [[silence]] in the configuration.'
        raise Problem(f"Cannot write {path}: {error.strerror}", cure) from None
    return path
