"""Which files in a sandbox hold credentials. Some are known to; others only have a name that suggests it."""

import os
import re
from typing import FrozenSet

_HTCONDORS_OWN = re.compile(r"(\.condor_creds|\.condor_ssh_to_job_\d+|\.chirp\.config|\.docker_creds(_\d+)?)\Z")
_SUGGESTIVE = re.compile(r"x509up_u|bt_u\d|krb5cc_|\.docker_creds|\.condor_ssh_to_job_|\.?chirp[._]config\Z")
_NAMED_FILE = re.compile(rb'^(?:x509userproxy|scitokensfile)\s*=\s*"(.*)"', re.IGNORECASE | re.MULTILINE)
_SENDS_KERBEROS = re.compile(rb"^sendcredential\s*=\s*true", re.IGNORECASE | re.MULTILINE)
_OWNER = re.compile(rb'^owner\s*=\s*"(.*)"', re.IGNORECASE | re.MULTILINE)


def is_htcondors_credential(name: str) -> bool:
    return _HTCONDORS_OWN.match(name) is not None


def credentials_named_by(job_ad: bytes, account: str) -> FrozenSet[str]:
    """Returns the files beside that `.job.ad` in which the starter has put a credential."""
    names = {os.path.basename(os.fsdecode(path)) for path in _NAMED_FILE.findall(job_ad)}
    if _SENDS_KERBEROS.search(job_ad):
        users = [account, *map(os.fsdecode, _OWNER.findall(job_ad))]
        names.update(user + ".cc" for user in users)
    return frozenset(names)


def looks_like_credential(name: str) -> bool:
    return _SUGGESTIVE.match(name) is not None


def is_credential(name: str) -> bool:
    """True if the file must not be shown. A mere suspicion counts, since hiding a file loses nothing."""
    return is_htcondors_credential(name) or looks_like_credential(name)
