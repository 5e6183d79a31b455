"""Rules: snapshots and log records in, findings out. No I/O, and time is an argument."""
