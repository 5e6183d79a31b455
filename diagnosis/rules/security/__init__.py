"""Refused access, and credentials that do not work."""
