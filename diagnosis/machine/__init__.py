"""Rules that look at one machine's processes, daemons and disks."""
