"""Every colour and style sheet, named by meaning."""
