"""The one exception that is meant for the user's eyes."""


class Problem(Exception):
    """Why something cannot be done, and what to do about it."""

    def __init__(self, why: str, cure: str = "") -> None:
        message = why
        if cure:
            message = f"{why.rstrip('.')}. {cure}"
        super().__init__(message)
        self.why = why
        self.cure = cure
