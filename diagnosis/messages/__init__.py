"""HTCondor's wordings as data, and the catalogue that tells what a log line says."""
