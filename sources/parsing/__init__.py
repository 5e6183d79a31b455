"""HTCondor's log formats, turned into records."""
