"""Which jobs are held up or sent back at a stage, and what they share that the jobs which do well lack."""
