"""Keeps the machines' logs for the rules and for the log pane."""
