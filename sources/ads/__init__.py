"""Turns ClassAds into records: one table of attributes for each kind of ad."""
