"""This machine's signing keys and tokens, without their secrets."""

import base64
import contextlib
import hmac
import json
import os
from typing import TYPE_CHECKING, Any, Dict, List, Optional

from ..base.owner import open_regular
from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation, is_site_account
from .suspect import as_number

if TYPE_CHECKING:
    from ...sources.remote.investigation import Key, Token

MOST_FILES = 50
LARGEST = 64 << 10


def signing_keys(installation: MasterInstallation, salt: str) -> "Dict[str, Key]":
    """Raises OSError or Refusal if they cannot be read."""
    paths = {os.path.basename(path): path for path in _files_in(installation, "SEC_PASSWORD_DIRECTORY")}
    pool_key = installation.settings.get("SEC_TOKEN_POOL_SIGNING_KEY_FILE", "")
    paths.pop("POOL", None)
    if os.path.isfile(pool_key):
        paths["POOL"] = pool_key
    return {
        name: {
            "fingerprint": hmac.new(salt.encode(), _content(path), "sha256").hexdigest()[:8],
            "changed": os.stat(path).st_mtime,
            "problem": _exposure(path),
        }
        for name, path in paths.items()
    }


def tokens(installation: MasterInstallation) -> "List[Token]":
    """Returns the daemons' tokens. Raises OSError or Refusal if they cannot be read."""
    found: List[Token] = []
    for path in _files_in(installation, "SEC_TOKEN_SYSTEM_DIRECTORY"):
        lines = [line.strip() for line in _content(path).splitlines()]
        found += [_token(path, line) for line in lines if line and not line.startswith(b"#")][:MOST_FILES]
    return found


def _token(path: str, line: bytes) -> "Token":
    token: Token = {"file": path, "key": "", "issuer": "", "issued": None, "expires": None, "problem": _exposure(path)}
    parts = line.split(b".")
    header, claims = _decoded(parts[0]), _decoded(b"".join(parts[1:2]))
    if len(parts) != 3 or header is None or claims is None:
        token["problem"] = "is damaged"
        return token
    token["key"], token["issuer"] = str(header.get("kid", ""))[:100], str(claims.get("iss", ""))[:100]
    token["issued"], token["expires"] = as_number(claims.get("iat")), as_number(claims.get("exp"))
    return token


def _decoded(part: bytes) -> Optional[Dict[str, Any]]:
    with contextlib.suppress(ValueError, TypeError):
        return dict(json.loads(base64.urlsafe_b64decode(part + b"==").decode()))
    return None


def _files_in(installation: MasterInstallation, setting: str) -> List[str]:
    if not installation.trusted:
        raise Refusal("its master is a user's own")
    folder = installation.settings.get(setting, "")
    try:
        names = sorted(os.listdir(folder))[:MOST_FILES]
    except FileNotFoundError:
        return []
    paths = [os.path.join(folder, name) for name in names if not name.startswith(".") and not name.endswith("~")]
    return list(filter(os.path.isfile, paths))


def _content(path: str) -> bytes:
    with os.fdopen(open_regular(path), "rb") as file:
        return file.read(LARGEST)


def _exposure(path: str) -> str:
    """HTCondor reads a secret only from a file that is closed to others."""
    status = os.stat(path)
    if os.name != "posix":
        return ""
    if status.st_mode & 0o077:
        return f"is open to others (mode {status.st_mode & 0o777:o}), so HTCondor does not read it"
    if not is_site_account(status.st_uid) and status.st_uid != os.geteuid():
        return "belongs to another user, so HTCondor does not read it"
    return ""
