"""One job's story across all logs, and its cause."""
