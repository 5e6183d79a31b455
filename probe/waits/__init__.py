"""Where a process is stuck, on Linux: its system call, what that waits for, and its stack."""
