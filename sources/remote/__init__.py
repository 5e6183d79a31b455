"""The boundary to the probe: its client and bundle, and each fact and call, typed and declared once."""
