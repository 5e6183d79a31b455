"""What a story says about where its job stands now."""

from typing import NamedTuple


class Answer(NamedTuple):
    sentence: str
    remedy: str = ""


class Situation(NamedTuple):
    """An answer that still lacks its subject, which is "Job 12.0" if it opens the story and "It" if not."""

    predicate: str  # such as `is idle because the pool is full.`
    remedy: str = ""
    stuck: bool = False  # waiting will not help

    def said_of(self, subject: str) -> Answer:
        return Answer(f"{subject} {self.predicate}", self.remedy)
