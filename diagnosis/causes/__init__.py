"""What HTCondor's own failures mean, and what to do: one table of wordings, causes and remedies."""
