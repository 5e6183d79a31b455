"""The configuration's thresholds, silences and site rules."""

import re
from typing import Any

from ...diagnosis.kinds import DEFAULTS
from ...model.finding import Severity
from ...model.tuning import Limits, Silence, SiteRule, Tuning
from .table import Table, nearest_hint


def read_tuning(file: Table, before: Tuning) -> Tuning:
    """Thresholds override those of earlier files, as does a site rule of the same kind; silences add up."""
    if not any(key in file for key in ("thresholds", "silence", "rule")):
        return before
    defaults = DEFAULTS
    rules = {rule.kind: rule for rule in (*before.site_rules, *map(_site_rule, file.tables("rule")))}
    kinds = [*defaults, *rules]
    return Tuning(
        limits=_merged(before.limits, _thresholds(file.table("thresholds"), defaults)),
        silences=(*before.silences, *(_silence(entry, kinds) for entry in file.tables("silence"))),
        site_rules=tuple(rules.values()),
    )


def _merged(*layers: Limits) -> Limits:
    merged: dict[str, dict[str, float]] = {}
    for layer in layers:
        for kind, values in layer.items():
            merged.setdefault(kind, {}).update(values)
    return merged


def _thresholds(table: Table, defaults: Limits) -> Limits:
    table.allow((kind for kind, values in defaults.items() if values), "kind of finding with thresholds")
    limits: dict[str, dict[str, float]] = {}
    for kind in table:
        values = table.table(kind)
        values.allow(defaults[kind], "threshold")
        limits[kind] = {name: values.number(name) for name in values}
    return limits


def _silence(entry: Table, kinds: list[str]) -> Silence:
    from fnmatch import filter as matching

    entry.allow(("kind", "host", "subject"))
    if not list(entry):
        raise entry.mistake("kind", "is missing", "A silence needs a kind, a host or a subject.")
    silence = Silence(**{key: entry.text(key) for key in entry})
    if not matching(kinds, silence.kind):
        raise entry.mistake("kind", f'"{silence.kind}" matches no kind of finding', nearest_hint(silence.kind, kinds))
    return silence


def _site_rule(entry: Table) -> SiteRule:
    entry.allow(("kind", "pattern", "text", "count", "window", "severity", "remedy", "log"))
    entry.require("kind", "pattern", "text")
    values: dict[str, Any] = {}
    for key in entry:
        if key == "count":
            values[key] = entry.whole(key, 1, 100_000)
        elif key == "window":
            values[key] = entry.number(key, 1)
        elif key == "severity":
            values[key] = Severity(entry.choice(key, (severity.value for severity in Severity)))
        else:
            values[key] = entry.text(key)
    rule = SiteRule(**values)
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", rule.kind):
        raise entry.mistake("kind", "must be up to 40 lower-case letters, digits and hyphens")
    try:
        re.compile(rule.pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise entry.mistake("pattern", f"is not a regular expression: {error}") from None
    return rule
