"""What HTCondor's log lines and numbers mean, in plain words."""
