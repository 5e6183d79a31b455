"""What stands around the panes: the header, the position bar and a connection's questions."""
