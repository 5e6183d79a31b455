"""The rescue on one machine that comes before a command on many jobs or machines."""

from typing import TYPE_CHECKING

from .session import DONE, Result, Work
from .target import TargetChanged

if TYPE_CHECKING:
    from ...sources.remote.steps import RescueEachOrder


def rescue_each(work: Work, order: "RescueEachOrder") -> Result:
    """Rescues the sandbox of each planned starter, unless that has exited or taken another job since."""
    for at, guard in enumerate(order["guards"]):
        work.tell(f"looking at job {at + 1} of {len(order['guards'])}")
        try:
            work.target(guard)
        except TargetChanged:
            continue
        work.guarded_target(guard)
    if work.rescued:
        return DONE, "Saved in " + ", ".join(each["path"] for each in work.rescued[:3])
    return DONE, "Nothing needs saving."
