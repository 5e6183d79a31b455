"""Reaching a probe over SSH."""
