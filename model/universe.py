"""The values of a job's JobUniverse that condortop treats differently."""

from enum import IntEnum


class Universe(IntEnum):
    VANILLA = 5
    SCHEDULER = 7
    GRID = 9
    JAVA = 10
    PARALLEL = 11
    LOCAL = 12
    VM = 13


# These jobs run on the submit machine, and take no slot.
WITHOUT_SLOT = frozenset({Universe.SCHEDULER, Universe.LOCAL})
# The jobs of a parallel cluster share one shadow, and the others have none.
WITHOUT_OWN_SHADOW = WITHOUT_SLOT | {Universe.GRID, Universe.PARALLEL}
