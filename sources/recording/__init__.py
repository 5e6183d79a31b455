"""The recording format: writing and reading it."""
