"""`check --format`: the state, for Prometheus and for a startd's cron."""

from collections import Counter
from collections.abc import Mapping

from ..model import published
from ..model.finding import Severity
from ..model.state import State
from ..model.text import printable

_Labels = tuple[tuple[str, str], ...]


def classad(state: State) -> str:
    """The output of a STARTD_CRON job. It always sets the attribute, since one left out keeps its old value."""
    # A node that is also a head sees the whole pool, and must speak for itself alone.
    own = {machine.name for machine in state.machines.values()}
    findings = [finding for finding in state.findings if finding.host is None or finding.host in own]
    blind = any(spot.blocking for spot in state.blind_spots)
    return f'{published.ATTRIBUTE} = "{published.encode(findings, state.now, blind)}"\n- update:true\n'


def prometheus(state: State) -> str:
    """The text exposition format. A series may appear only once, or node_exporter drops the whole file."""
    active = [finding for finding in state.findings if finding.active]
    since: dict[_Labels, float] = {}
    for finding in active:
        labels = _labels(
            kind=finding.kind, severity=finding.severity.value, host=finding.host or "", subject=finding.subject
        )
        since[labels] = min(finding.since, since.get(labels, finding.since))
    severities = Counter(finding.severity for finding in active)
    blocking = Counter(spot.blocking for spot in state.blind_spots)
    return "".join(
        [
            _gauge(
                "findings",
                "Active findings.",
                {_labels(severity=severity.value): severities[severity] for severity in Severity},
            ),
            _gauge("finding_since_seconds", "Unix time of an active finding's earliest evidence.", since),
            _gauge(
                "blind_spots",
                "What could not be seen. A blocking one is a requested host or input.",
                {_labels(blocking=str(flag).lower()): blocking[flag] for flag in (False, True)},
            ),
            _gauge("check_timestamp_seconds", "Unix time of this check.", {(): state.now}),
        ]
    )


def _labels(**values: str) -> _Labels:
    return tuple((name, printable(value).replace("\\", "\\\\").replace('"', '\\"')) for name, value in values.items())


def _gauge(name: str, meaning: str, samples: Mapping[_Labels, float]) -> str:
    lines = [f"# HELP condortop_{name} {meaning}", f"# TYPE condortop_{name} gauge"]
    for labels, value in samples.items():
        selector = ",".join(f'{label}="{text}"' for label, text in labels)
        series = f"condortop_{name}"
        if labels:
            series += "{" + selector + "}"
        lines.append(f"{series} {int(value)}")
    return "\n".join(lines) + "\n"
