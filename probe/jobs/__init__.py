"""Reads what a submit host keeps about its jobs: history, event logs and dagman.out."""
