"""The probe's walk of a process tree, for the plans, which reach the probe only through here."""

from ..probe.base.tree import descendants

__all__ = ["descendants"]
