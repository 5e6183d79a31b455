"""The log pane, and the dialog that explains a line."""
