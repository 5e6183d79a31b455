"""Linux's constants that a Python built on an old system lacks, as conda's 3.6 does."""

import os

O_PATH: int = getattr(os, "O_PATH", 0o10000000)
SEEK_DATA: int = getattr(os, "SEEK_DATA", 3)
SEEK_HOLE: int = getattr(os, "SEEK_HOLE", 4)
