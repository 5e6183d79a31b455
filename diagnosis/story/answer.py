"""Where a job stands now."""

from typing import NamedTuple


class Answer(NamedTuple):
    sentence: str
    remedy: str = ""
    stuck: bool = False  # waiting will not help
