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
    """Refuses an empty value, so that an unset shell variable cannot silently select this machine."""
    if not text.strip():
        raise argparse.ArgumentTypeError("cannot be empty")
    return text
