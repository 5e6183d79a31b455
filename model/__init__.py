"""Frozen records and the join between them; no I/O."""
