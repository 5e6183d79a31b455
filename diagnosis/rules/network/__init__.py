"""Daemons that cannot find or reach each other."""
