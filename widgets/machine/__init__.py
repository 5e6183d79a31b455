"""The views of one machine: slots, processes and sandboxes."""
