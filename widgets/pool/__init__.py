"""The views of the pool: machines, jobs and users."""
