"""Actions on the screen: their keys, the plan dialog and the audit log."""
