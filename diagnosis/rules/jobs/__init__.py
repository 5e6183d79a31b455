"""Jobs that do not start, do not get on, or end badly."""
