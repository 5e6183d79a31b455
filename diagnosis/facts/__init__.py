"""What happened, worked out once from any source. A fact has no severity and no advice."""
