"""Daemons that hang, die, stay down, or lack what they need."""
