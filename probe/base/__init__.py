"""What every part of the probe builds on: failures, other users' rights, background work."""
