"""Rules that set the collector's and the schedd's word beside the machines."""
