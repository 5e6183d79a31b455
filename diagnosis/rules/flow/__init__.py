"""stage-failure: work stops at a stage, whatever the cause."""
