"""What plugs into the main screen: keys, views and dialogs, one feature a file."""
