"""What daemons and tools write about a certificate, key, token or proxy that fails, from HTCondor 8 to 25.

`what` names the credential. A `weak` message is also written where one method fails and the next succeeds.
"""

from .message import Message, Says


def _failure(what: str, literal: str, sample: str = "", pattern: str = "", weak: bool = False) -> Message:
    given = {"what": what, "weak": "yes"} if weak else {"what": what}
    return Message(Says.CREDENTIAL_FAILED, literal, pattern, sample or literal, given=given)


_OF_OPENSSL = r"^\s*err \d+:"

# fmt: off
CREDENTIALS = (
    Message(Says.CREDENTIAL_ACCEPTED, "Skipping validation error", "",
            "Skipping validation error as this is a known host."),
    _failure("certificate", "certificate verify failed",
             "SSL: library failure: error:0A000086:SSL routines::certificate verify failed"),
    _failure("certificate", " alert ", "SSL: library failure: error:0A000418:SSL routines::tlsv1 alert unknown ca",
             r"alert (?:unknown ca|bad certificate|certificate \w+)"),
    _failure("certificate", "Error on check of peer certificate"),
    _failure("host-certificate", "Error loading certificate from file"),
    _failure("host-certificate", "Error loading private key from file"),
    _failure("certificate", "Error loading CA file", "SSL Auth: Error loading CA file (/x/ca.pem) and/or directory"),
    _failure("certificate", "does not match host", "Certificate subjectAltName does not match hostname cm.example.org.",
             r"Certificate "),
    _failure("certificate", "host name in the certificate does not match"),
    _failure("certificate", "certificate has expired", "err 10:certificate has expired"),
    _failure("certificate", "certificate is not yet valid", "err 9:certificate is not yet valid"),
    _failure("revocation-list", "CRL has expired", "err 12:CRL has expired"),
    _failure("certificate", "unable to find the issuer certificate"),
    _failure("certificate", "issuer certificate", "err 20:unable to get local issuer certificate", _OF_OPENSSL, True),
    _failure("certificate", "signed certificate", "err 18:self-signed certificate", _OF_OPENSSL, True),
    _failure("host-certificate", "is not readable by HTCondor",
             "Not trying SSL auth because server certificate (/x/host.crt) is not readable by HTCondor", weak=True),
    _failure("token", "Failed to deserialize scitoken",
             "SCITOKENS:2:Failed to deserialize scitoken: token verification failed: token expired"),
    _failure("token", "Failed to verify token and generate ACLs"),
    _failure("token", "SCITOKENS error: ", "SCITOKENS error: Unable to retrieve token issuer"),
    _failure("token", "Failed to open scitoken file", "Failed to open scitoken file '/tmp/bt_u1': 2 (No such file)"),
    _failure("token", "User token has been expired", "User token has been expired for 3600 seconds."),
    _failure("token", "is greater than max age", "User token age (9000) is greater than max age (3600); rejecting"),
    _failure("token", "has been revoked", "User token with payload {} has been revoked.", r"[Tt]oken"),
    _failure("token", "TOKEN: No token found", weak=True),
    _failure("token", "Ignoring token as it", "Ignoring token as it was signed with key OLD (not known to the server).",
             weak=True),
    _failure("key", "Failed to fetch pool password", weak=True),
    _failure("key", "Failed to read token signing key", "Failed to read token signing key POOL: Failed to read file",
             weak=True),
    _failure("key", "Server does not have a signing key"),
    _failure("proxy", "): delegation failed", "ReliSock::get_x509_delegation(): delegation failed: Request() failed"),
    _failure("proxy", "Delegation error: ", "Delegation error: fopen(/tmp/x509up_u1234, r): No such file"),
    _failure("proxy", "unable to read proxy file"),
    _failure("proxy", "proxy has expired", "This indicates that your user proxy has expired."),
    _failure("proxy", "proxy lifetime too short", "ERROR: proxy lifetime too short"),
    _failure("proxy", "Can't determine proxy filename"),
    _failure("host-certificate", "acquiring self credentials failed",
             "acquiring self credentials failed.\nglobus_credential: Error reading host credential",
             r"host credential|host(?:cert|key)", weak=True),
    _failure("proxy", "acquiring self credentials failed", weak=True),
    _failure("proxy", "do not have a valid user proxy", weak=True),
    _failure("credd", "locate(credd) failed", "ERROR: locate(credd) failed!"),
    _failure("credd", "Can't find address of credd", "Can't find address of credd ap1.example.org"),
    _failure("credd", "startCommand to CredD failed", "CRED: startCommand to CredD failed!"),
    _failure("credd", "store_cred ", "store_cred of Kerberos credential failed - Operation failed", r"failed"),
    _failure("credd", "credmon did not process credentials", "ERROR: credmon did not process credentials!"),
    _failure("credd", "CREDMON: FAILURE", "CREDMON: FAILURE: credmon never created /x/alice.cc after 20 seconds!"),
    _failure("credd", "No credential stored for", "ERROR: No credential stored for alice@EXAMPLE"),
    _failure("credd", "Could not locate valid credential", "ERROR: Could not locate valid credential for user 'alice'"),
    _failure("ticket", "AUTH_ERROR: ", "AUTH_ERROR: Ticket expired", r"expired|Key table|Keytab|Clock skew"),
    _failure("ticket", "AUTHENTICATE_MUNGE: Server error", "AUTHENTICATE_MUNGE: Server error: 15: Expired credential."),
)
# fmt: on
