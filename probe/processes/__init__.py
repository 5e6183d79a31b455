"""Reads the process table, and works out which processes are HTCondor's and which its jobs'."""
