"""When each daemon was started, stopped or died, and why one that should run does not."""
