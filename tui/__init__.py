"""The app, its screens and its key map."""
