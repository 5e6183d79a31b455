"""Log files, folders and archives given with --logs."""
