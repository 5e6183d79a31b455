"""Why access is refused, where a line tells more than the refusal itself, as HTCondor 8 to 25 words it."""

from ..kinds import ACCESS_DENIED
from ..relations import REASON_FOR_REFUSALS
from .known_cause import KnownCause, Proof


def _refusal(meaning: str, remedy: str, *wordings: str, proof: Proof = Proof.REPEATED) -> KnownCause:
    return KnownCause(ACCESS_DENIED, meaning, remedy, *wordings, proof=proof, detail=REASON_FOR_REFUSALS)


# fmt: off
REFUSALS = (
    _refusal(
        "got a valid token that no line of the map file matches",
        "Add `SCITOKENS /^ISSUER,SUBJECT$/ USER` to the map file (CERTIFICATE_MAPFILE), and reconfigure. The issuer "
        "must match to the letter, with or without its trailing slash.",
        "Failed to map SCITOKENS authenticated identity", ": did not find user https:"),
    _refusal(
        "waits for an administrator to approve its request for a token",
        "On the collector's machine, `condor_token_request_list` shows it, and `condor_token_request_approve -reqid "
        "ID` approves it.",
        "admin to approve request ID", proof=Proof.LASTING),
    _refusal(
        "has another signing key or pool password than its peer",
        "Compare the checksums of the key in SEC_PASSWORD_DIRECTORY on both machines. After a key is replaced, every "
        "token that the old one signed must be issued again.",
        "Hash supplied by * doesn't match that calculated"),
    _refusal(
        "will not let a user submit or change jobs under that name",
        "The name under which the user authenticates must be the job's owner, in this UID_DOMAIN. Correct the map "
        "file, or add a service that acts for others to QUEUE_SUPER_USERS.",
        "SetAttribute security violation: setting owner", "SetEffectiveOwner security violation"),
)
# fmt: on
