"""A site's own rules: a pattern, a count, a window and a text."""

from ...model.tuning import SiteRule
from ..burst_rule import BurstRule, how_often
from ..facts.burst import Burst
from ..kind import Kind
from ..rule import Rule


def site_rule(site: SiteRule) -> Rule:
    def describe(burst: Burst) -> tuple[str, str]:
        return f"{site.text.rstrip('.')} ({how_often(burst)}).", site.remedy

    kind = Kind(site.kind, site.severity, count=site.count, window=site.window)
    return BurstRule(kind, describe, patterns=[site.pattern], each_daemon=False, site_log=site.log).as_rule()
