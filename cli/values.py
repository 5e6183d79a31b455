"""The types of the command line's values."""

import argparse
import math


def seconds(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return number


def filled(text: str) -> str:
    """An unset shell variable must not turn a question about a file or a pool into one about this machine."""
    if not text.strip():
        raise argparse.ArgumentTypeError("cannot be empty")
    return text
