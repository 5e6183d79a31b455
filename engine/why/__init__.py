"""Gathers one job's story from live machines, log files or a recording."""
