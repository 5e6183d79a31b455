"""The one loop from sources through rules."""
