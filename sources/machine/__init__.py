"""Builds a Machine from its probe's facts."""
