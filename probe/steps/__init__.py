"""Carries out an action's steps, each one checked and audited."""
