"""Records what the engine hears, and plays it back."""
