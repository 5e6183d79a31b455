"""Findings, blind spots and jobs' stories."""
