"""The files in a sandbox that hold credentials, which are neither shown nor rescued."""

import fnmatch
import re

_CREDENTIALS = re.compile(
    "|".join(
        fnmatch.translate(pattern)
        for pattern in (
            ".condor_creds",
            ".condor_ssh_to_job_*",
            ".chirp.config",
            ".chirp_config",
            "chirp.config",
            ".docker_creds*",
            "x509up_u*",
            "bt_u[0-9]*",
            "krb5cc_*",
        )
    )
)


def is_credential(name: str) -> bool:
    return _CREDENTIALS.match(name) is not None
