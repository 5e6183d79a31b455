"""The values of a job's JobUniverse."""

VANILLA_UNIVERSE = 5
SCHEDULER_UNIVERSE = 7  # where DAGMan runs
GRID_UNIVERSE = 9
PARALLEL_UNIVERSE = 11
LOCAL_UNIVERSE = 12

# The schedd runs or forwards these jobs itself, with no slot, shadow or sandbox.
WITHOUT_A_SLOT = (SCHEDULER_UNIVERSE, GRID_UNIVERSE, LOCAL_UNIVERSE)
