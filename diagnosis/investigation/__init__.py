"""Tests a suspected machine: what the probes saw in, each test with its result out."""
