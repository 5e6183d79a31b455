"""The queue, folded into batches, and the pages of one job."""
