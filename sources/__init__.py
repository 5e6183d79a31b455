"""Getting facts: transports to the probe, log files, recordings, parsers, redaction."""
