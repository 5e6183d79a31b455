"""The wordings of the table of causes, as entries of the catalogue. They come last, and so shadow no others."""

from ..causes.table import CAUSES
from .message import Message, Says

_WORDINGS = dict.fromkeys(wording for cause in CAUSES if cause.kind for wording in (*cause.wordings, *cause.only_with))

KNOWN_CAUSES = tuple(Message(Says.KNOWN_CAUSE, each.literal, each.pattern, each.sample) for each in _WORDINGS)
