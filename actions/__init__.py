"""Plans an action, rechecks it, carries it out step by step, and verifies it."""
