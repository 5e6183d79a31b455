"""What the logs show to have gone wrong with jobs: loops, holds, failures and lost contact."""
