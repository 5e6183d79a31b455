"""Remedies for a Windows node. Rules word theirs for Linux, and need not know the difference."""
