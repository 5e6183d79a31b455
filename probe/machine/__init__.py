"""The facts about this machine, and the details behind a drill-down."""
