"""What the queue's rows do not say: why jobs wait, how they ended, and what they print."""
