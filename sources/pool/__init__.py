"""Builds the Pool from the facts about its collector and schedds."""
