"""Gathers facts and carries out steps on the watched machine: Python 3.6, standard library alone."""
