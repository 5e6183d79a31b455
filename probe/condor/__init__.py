"""HTCondor's installations, tools, ClassAds and queries. All differences between versions live here."""
