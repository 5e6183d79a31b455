"""What a rule is given to judge: one machine, as its processes, its ads, its queue or its logs show it."""
