"""Gathers what HTCondor and the system show of a suspected machine. It only reads."""
