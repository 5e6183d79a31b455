"""The queue, as a view of the first pane."""
