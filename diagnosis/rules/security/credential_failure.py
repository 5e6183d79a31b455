"""credential-failure: a certificate, key, token or proxy is missing, unreadable, expired or not trusted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ....model.finding import Finding
from ....model.log import LogRecord
from ...burst_rule import burst_finding, how_often
from ...context.logs import LogContext
from ...facts.bounded import Recent
from ...facts.burst import Burst
from ...facts.log_reader import LogReader, ReaderSetup
from ...facts.writers import title_of, writer_of
from ...kinds import CREDENTIAL_FAILURE
from ...messages.message import Fields, Says
from ...phrases import brief, without_openssl_codes
from ...rule import log_rule

# For each kind of credential: how the summary names it, and the remedy.
_WORDS = {
    "certificate": (
        "a certificate",
        "`openssl verify` and `openssl x509 -noout -dates -subject` show what is wrong with it. Renew it, or give "
        "the side that checks it the CA (AUTH_SSL_CLIENT_CAFILE, AUTH_SSL_SERVER_CAFILE).",
    ),
    "host-certificate": (
        "its own certificate",
        "The files that AUTH_SSL_SERVER_CERTFILE and _KEYFILE name (for GSI, GSI_DAEMON_CERT and _KEY) must exist, be "
        "a pair, and belong to whoever starts the daemon, the certificate with mode 0644 and the key with 0600.",
    ),
    "revocation-list": ("a certificate", "The CA's revocation list is out of date: run `fetch-crl`, and its timer."),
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
_ONE_TRY = 1.0  # seconds; it is logged in several lines


class _Use(NamedTuple):
    """One program's use of one kind of credential."""

    host: str | None
    writer: str
    what: str


@dataclass
class _FailingCredential:
    host: str | None
    what: str
    burst: Burst
    last_try: dict[str, LogRecord] = field(default_factory=dict[str, LogRecord])  # its lines, by what they say


class _Credentials(LogReader[_FailingCredential]):
    hears = (Says.CREDENTIAL_FAILED, Says.CREDENTIAL_ACCEPTED, Says.ACCESS_REFUSED, Says.ACCESS_NOT_GIVEN)

    def __init__(self, setup: ReaderSetup) -> None:
        super().__init__(setup)
        self._failing: Recent[_Use, _FailingCredential] = Recent(1000)
        self._doubts: Recent[_Use, LogRecord] = Recent(1000)  # lines that prove nothing unless a failure follows

    def take(self, record: LogRecord, says: Says, fields: Fields) -> None:
        host, writer = record.host, writer_of(record)
        if says is Says.CREDENTIAL_ACCEPTED:
            self._accepted(_Use(host, writer, "certificate"), record)
        elif says is not Says.CREDENTIAL_FAILED:
            if found := _IN_A_REFUSAL.search(record.text[:4000]):
                self._note(_Use(host, writer, found["what"]), record, found[0])
        elif "weak" in fields and not record.excerpt:
            self._doubts.put(_Use(host, writer, fields["what"]), record)
        else:
            self._note(_Use(host, writer, fields["what"]), record, record.text)

    def _accepted(self, use: _Use, record: LogRecord) -> None:
        """A certificate that no CA vouches for is accepted from a known host."""
        self._doubts.pop(use, None)
        failing = self._failing.get(use)
        if failing and abs(record.time - failing.burst.since) <= _ONE_TRY:
            del self._failing[use]

    def _note(self, use: _Use, record: LogRecord, text: str) -> None:
        failing = self._failing.touch(use, lambda: _FailingCredential(use.host, use.what, self._new_burst()))
        if not failing.burst.is_same_try(record, _ONE_TRY):
            failing.burst.add(record)
            failing.last_try = {}
            doubt = self._doubts.pop(use, None)
            if doubt and abs(record.time - doubt.time) <= _ONE_TRY:
                failing.last_try[brief(doubt.text)] = doubt
        if len(failing.last_try) < 2:
            failing.last_try.setdefault(brief(without_openssl_codes(text)), record)

    def _new_burst(self) -> Burst:
        """In files, one failure is enough."""
        thresholds, live = self.setup.thresholds[CREDENTIAL_FAILURE], self.setup.live
        return Burst(thresholds["count"] if live else 1, thresholds["window"], live)

    def incidents(self, context: LogContext) -> Iterator[_FailingCredential]:
        for each in self._failing.values():
            if each.burst.reached and context.counts(each.host, each.burst.last):
                yield each


@log_rule(CREDENTIAL_FAILURE, reads=_Credentials)
def failing_credentials(_context: LogContext, failing: _FailingCredential) -> Iterator[Finding]:
    burst, first = failing.burst, failing.burst.records[0]
    credential, remedy = _WORDS[failing.what]
    summary = f"{title_of(first)} could not use {credential}, {how_often(burst)}: {'; '.join(failing.last_try)}."
    cited = [*burst.records[:-1], *failing.last_try.values()]
    yield burst_finding(CREDENTIAL_FAILURE, burst, writer_of(first), summary, remedy, cited, detail=failing.what)
