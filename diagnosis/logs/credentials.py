"""credential-failure: a certificate, key, token or proxy is missing, unreadable, expired or not trusted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...model.finding import Finding, Severity
from ...model.log import LogKind, LogRecord
from ...model.tuning import Limits
from ..facts.bounded import Recent
from ..messages.message import Fields, Says
from .outlook import Burst, Outlook, brief, times, writer_of

# The credential: how the summary names it, and the remedy.
_WORDS = {
    "certificate": (
        "a certificate",
        "`openssl verify` and `openssl x509 -noout -dates -subject` show what is wrong with it. Renew it, or give "
        "the side that checks it the CA (AUTH_SSL_CLIENT_CAFILE, AUTH_SSL_SERVER_CAFILE).",
    ),
    "token": (
        "a token",
        "Get a new token, and check its issuer, audience and both clocks. `condor_token_list` shows IDTOKENS.",
    ),
    "key": ("a signing key", "Check that the key is in SEC_PASSWORD_DIRECTORY, and that root alone can read it."),
    "proxy": (
        "an X.509 proxy",
        "Make a new proxy. If it is valid, DELEGATE_JOB_GSI_CREDENTIALS = False copies it instead of delegating.",
    ),
    "credd": (
        "stored credentials",
        "Check that the credd and the credmon run (DAEMON_LIST, CredLog), and what SEC_CREDENTIAL_PRODUCER prints.",
    ),
    "ticket": ("a Kerberos or MUNGE credential", "Renew the ticket or the key, and compare both machines' clocks."),
}
# In the list of methods that a refused client tried, only these say that it had a credential which failed.
_IN_A_REFUSAL = re.compile(r"[^|]*(?P<what>token|certificate|proxy) (?:(?:has )?expired|verif\w+ failed)[^|]*")
_OPENSSL = re.compile(r"\S*:error:\w+:[^:]*:\w*:([^:]*):.*?calling fopen\(([^,]*),.*", re.DOTALL)
_ONE_TRY = 1.0  # seconds; it is logged in several lines


def without_openssl_codes(text: str) -> str:
    """Of a file that OpenSSL could not open: its name, and why."""
    return _OPENSSL.sub(r"\2: \1", text[:2000])


@dataclass
class _Failures:
    burst: Burst
    said: list[str] = field(default_factory=list[str])  # of the last try
    records: list[LogRecord] = field(default_factory=list[LogRecord])


class Credentials:
    def __init__(self, limits: Limits, live: bool) -> None:
        self._limits = limits["credential-failure"]
        self._live = live
        self._failures: Recent[tuple[str | None, str, str], _Failures] = Recent(1000)
        self._doubts: Recent[tuple[str | None, str, str], LogRecord] = Recent(1000)  # weak messages of whole logs

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        name = writer_of(record)
        if says is Says.CREDENTIAL_ACCEPTED:
            self._accepted((record.host, name, "certificate"), record)
        elif says is not Says.CREDENTIAL_FAILED:
            if found := _IN_A_REFUSAL.search(record.text[:4000]):
                self._note((record.host, name, found["what"]), record, found[0])
        elif "weak" in fields and not record.excerpt:
            self._doubts.put((record.host, name, fields["what"]), record)
        else:
            self._note((record.host, name, fields["what"]), record, record.text)

    def _accepted(self, key: tuple[str | None, str, str], record: LogRecord) -> None:
        """A certificate that no CA vouches for is accepted from a known host."""
        self._doubts.pop(key, None)
        if (failures := self._failures.get(key)) and abs(record.time - failures.burst.since) <= _ONE_TRY:
            del self._failures[key]

    def _note(self, key: tuple[str | None, str, str], record: LogRecord, text: str) -> None:
        needed = self._limits["count"] if self._live else 1
        failures = self._failures.touch(key, lambda: _Failures(Burst(needed, self._limits["window"], self._live)))
        if not failures.burst.records or abs(record.time - failures.burst.last) > _ONE_TRY:
            failures.burst.add(record)
            failures.said, failures.records = [], []
            if (doubt := self._doubts.pop(key, None)) and abs(record.time - doubt.time) <= _ONE_TRY:
                failures.said, failures.records = [brief(doubt.text)], [doubt]
        if len(failures.said) < 2 and (said := brief(without_openssl_codes(text))) not in failures.said:
            failures.said.append(said)
            failures.records.append(record)

    def findings(self, outlook: Outlook) -> Iterator[Finding]:
        for (host, name, what), failures in self._failures.items():
            burst = failures.burst
            if not (burst.reached and outlook.counts(host, burst.last)):
                continue
            credential, remedy = _WORDS[what]
            yield Finding(
                "credential-failure",
                Severity.WARNING,
                host,
                name,
                f"{_who(name)} could not use {credential}, {times(burst.count, burst.since, burst.last)}: "
                f"{'; '.join(failures.said)}.",
                remedy,
                detail=what,
                **burst.facts([*burst.records[:-1], *failures.records]),
            )


def _who(writer: str) -> str:
    """A writer that is no daemon's name is a file's."""
    if writer == LogKind.TOOL.value:
        return "A tool"
    return writer if writer.isupper() else f"The program that wrote {writer}"
