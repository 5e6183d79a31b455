"""Saves a sandbox to a private folder."""
