"""Phrases that the probe's replies share. The probe imports nothing of ours, so model/text.py has them too."""

from typing import Sequence


def listed(names: Sequence[str], most: int = 5, total: int = 0) -> str:
    """`a, b and c`, or `a, b and 7 more`. Give `total` when `names` holds only the first of them."""
    shown = list(names[:most])
    more = max(total, len(names)) - len(shown)
    if more > 0:
        shown.append(f"{more:,} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
