"""One pane or dialog a file: records in, messages out."""
