"""access-denied: who fails to get in, from where, and for what."""

import re

from ....model.log import LogRecord
from ....model.text import listed
from ...burst_rule import BurstRule, how_often
from ...facts.burst import Burst
from ...facts.writers import title_of
from ...kinds import ACCESS_DENIED
from ...messages.message import Fields, Says
from ...phrases import brief, if_known

_METHOD = re.compile(r"Failed to authenticate using (\w+)")
# The reasons for a refusal that neither a wider ALLOW_* nor another method would mend.
_REMEDIES = (
    (
        r"limited authorization",
        "Issue a token whose scopes include that access (`condor_token_create -authz`, or condor:/READ and "
        "condor:/WRITE in a SciToken).",
    ),
    (
        r"Unable to reconcile",
        "One side requires what the other forbids. Compare SEC_*_AUTHENTICATION, _ENCRYPTION and _INTEGRITY on both: "
        "their defaults changed in HTCondor 9.0.",
    ),
    (
        r"policy denies (?:IP address|hostname)",
        "A DENY_* setting names them: `condor_config_val -v -dump DENY_`.",
    ),
    (
        r"valid mapped user name",
        "They authenticate, and map to no user. Add a line for them to the map file (CERTIFICATE_MAPFILE), or give "
        "them a token.",
    ),
    (
        r"FS:1004:Unable to lstat\(/tmp/FS_\w+\)\s*$",
        "FS, the last method left, needs both sides on one machine and with one /tmp (not systemd's PrivateTmp, nor a "
        "container's). From anywhere else, give the client a token.",
    ),
)


def _describe_refusing(burst: Burst) -> tuple[str, str]:
    who = _named(burst, "user") or "clients"
    summary = f"{title_of(burst.records[0])} refused {who}{if_known(' from {}', _named(burst, 'peer'))}{_rest(burst)}"
    reasons = " ".join([*burst.values("why"), *burst.values("user"), *(record.text for record in burst.records[-1:])])
    if remedy := next((remedy for words, remedy in _REMEDIES if re.search(words, reasons)), None):
        return summary, remedy
    if levels := burst.values("level"):
        return summary, (
            f"If they should have access, map them to a user and add it to ALLOW_{levels[0]}; "
            f"`condor_ping -verbose {levels[0]}` from there shows who they are taken for."
        )
    return summary, (
        "Give both sides a method in common (SEC_*_AUTHENTICATION_METHODS) and the client its credential, "
        "such as a token. FS works only on the same machine. `condor_ping -verbose` from there tests it."
    )


def _describe_refused(burst: Burst) -> tuple[str, str]:
    by_whom = if_known(" by {}", _named(burst, "peer")) + if_known(" as {}", _named(burst, "user"))
    return (
        f"{title_of(burst.records[0])} was refused{by_whom}{_rest(burst)}",
        "The other side's log gives the reason. `condor_ping -verbose` from here shows who we are taken for.",
    )


def _named(burst: Burst, field: str) -> str:
    return listed(burst.values(field), 3)


def _rest(burst: Burst) -> str:
    """Ends the summary with what was wanted, how often, and why it was refused."""
    wanted = if_known(" for {}", _named(burst, "command")) + if_known(" ({} access)", _named(burst, "level"))
    return f"{wanted}, {how_often(burst)}{if_known(': {}', '; '.join(burst.values('why')[:2]))}."


def _keep(_record: LogRecord, fields: Fields) -> Fields:
    kept = {name: brief(fields.get(name, ""), 80) for name in ("user", "peer", "command", "level")}
    why = fields.get("why", "")
    if "methods" in fields and not why:
        tried = list(dict.fromkeys(_METHOD.findall(fields["methods"])))
        why = f"authentication failed{if_known(' with {}', listed(tried))}"
    if not why.startswith("cached result"):
        kept["why"] = brief(why, 200)
    return kept


BurstRule(ACCESS_DENIED, _describe_refusing, hears=[Says.ACCESS_REFUSED], keep=_keep).declare()
# A client logs one refusal in several lines.
BurstRule(
    ACCESS_DENIED, _describe_refused, hears=[Says.ACCESS_NOT_GIVEN], keep=_keep, detail="outgoing", one_try=0
).declare()
