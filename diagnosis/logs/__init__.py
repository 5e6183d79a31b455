"""Rules that read log records."""
