"""The views of the whole pool: machines, users, waste, trends and settings."""
