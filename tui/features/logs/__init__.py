"""The log pane's keys and captions, and the fetching of other machines' logs."""
