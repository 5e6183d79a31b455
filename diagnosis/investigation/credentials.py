"""The tests of an opened machine's tokens and signing key. One of the two is enough to get in."""

from ...model.investigation import Outcome, Topic, Trial
from ...model.observations import Token
from ...model.text import counted, duration, listed
from ..context.suspect import Suspect
from .from_afar import is_refused

_NEW_TOKEN = (
    "Make a new one on the head with `condor_token_create -identity condor@DOMAIN`, put it in the machine's "
    "SEC_TOKEN_SYSTEM_DIRECTORY with mode 600, and run `condor_reconfig` there."
)
_SAME_KEY = "Copy the head's key there with mode 600 and restart HTCondor, or give the machine a token."


def token(suspect: Suspect) -> Trial | None:
    seen = suspect.inside
    if seen is None or "tokens" not in seen:
        return None
    if not seen.get("uses_tokens"):
        return Trial(Topic.TOKEN, Outcome.NOT_RUN, "it does not authenticate with tokens")
    tokens = seen["tokens"]
    if not tokens:
        if seen.get("keys"):
            return Trial(Topic.TOKEN, Outcome.NOT_RUN, "it has none, and signs its own")
        return _fault(suspect, Topic.TOKEN, "there is no token and no signing key", _NEW_TOKEN)
    if usable := [each for each in tokens if not _why_unusable(suspect, each)]:
        return Trial(Topic.TOKEN, Outcome.SOUND, f"{counted(len(usable), 'token')} can be read and not expired")
    told = [f"the token in {each['file']} {_why_unusable(suspect, each)}" for each in tokens]
    return _fault(suspect, Topic.TOKEN, listed(told, 2), _NEW_TOKEN)


def _why_unusable(suspect: Suspect, token: Token) -> str:
    if token["problem"]:
        return token["problem"]
    if token["expires"] is not None and token["expires"] < suspect.now:
        return f"expired {duration(suspect.now - token['expires'])} ago"
    if suspect.afar is None or not (keys := suspect.afar["head"]["keys"]):
        return ""
    domain = suspect.afar["head"]["settings"].get("TRUST_DOMAIN")
    if domain and token["issuer"] != domain:
        return f"was issued by {token['issuer']}, and the head's TRUST_DOMAIN is {domain}"
    if token["key"] not in keys:
        return f"is signed with the key {token['key']}, which the head does not have"
    if is_refused(suspect) and (token["issued"] or suspect.now) < keys[token["key"]]["changed"] - 1:
        return f"is older than the head's signing key {token['key']}, which may have been replaced"
    return ""


def key(suspect: Suspect) -> Trial | None:
    seen = suspect.inside
    if seen is None or "keys" not in seen:
        return None
    keys = seen["keys"]
    if not keys or not seen.get("uses_tokens"):
        return Trial(Topic.KEY, Outcome.NOT_RUN, "it uses no signing key")
    for name, own in keys.items():
        if own["problem"]:
            remedy = "Give the file to root, with mode 600, and run `condor_reconfig`."
            return _fault(suspect, Topic.KEY, f"the signing key {name} {own['problem']}", remedy)
    if suspect.is_head:
        return Trial(Topic.KEY, Outcome.SOUND, "its signing keys can be read")
    heads = suspect.afar["head"]["keys"] if suspect.afar else {}
    if "POOL" not in keys or "POOL" not in heads:
        return Trial(Topic.KEY, Outcome.NOT_RUN, "to compare POOL keys, the head must be opened first, as root")
    if keys["POOL"]["fingerprint"] == heads["POOL"]["fingerprint"]:
        return Trial(Topic.KEY, Outcome.SOUND, "the signing key POOL is the same as the head's")
    text = "the signing key POOL (the pool password) differs from the head's, so each refuses the other's tokens"
    return _fault(suspect, Topic.KEY, text, _SAME_KEY)


def _fault(suspect: Suspect, topic: Topic, text: str, remedy: str) -> Trial:
    """A machine that is accepted has another way in, so its bad credential is no cause."""
    if is_refused(suspect):
        return Trial(topic, Outcome.FAILED, text, remedy)
    return Trial(topic, Outcome.DIFFERS, text)
