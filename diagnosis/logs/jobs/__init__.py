"""Judges each job's attempts, and makes findings of the troubles that jobs share."""
