"""What the panes are made of: tables, pages, cells and dialogs that know nothing of one feature."""
