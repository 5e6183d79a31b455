"""Reads a job's runs from each kind of log, and joins the logs' accounts of one run into an attempt."""
