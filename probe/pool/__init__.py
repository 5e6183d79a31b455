"""The facts about the whole pool, from its collector and schedds."""
