"""Finds, follows, pages through and fetches the daemons' logs."""
