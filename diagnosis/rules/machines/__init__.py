"""Execute machines, their slots and their starters."""
