"""What dagman.out tells of a DAG: that it has failed, or that it waits in vain."""
