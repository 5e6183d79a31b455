"""DAGs that fail or stall."""
