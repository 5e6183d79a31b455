"""`condortop report`: gathers, excerpts, anonymizes and bundles a request for help."""
