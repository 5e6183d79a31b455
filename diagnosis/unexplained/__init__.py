"""Failure lines that no rule accounts for: recognised by their form, grouped by their shape, and ranked."""
