"""What a schedd writes when a job does not get as far as a shadow, and a collector when a machine leaves."""

from ...model.log import LogKind
from .message import Message, Says

SCHEDD = LogKind.SCHEDD
_MATCH = "slot1@exec1.example.org <192.0.2.11:9618> for alice"
_WHERE = r"(?P<where>\S+ <[^>]*>)(?: for (?P<owner>[^\s:,]*[^\s:,.]))?"

# fmt: off
BEFORE_A_RUN = (
    Message(Says.SUBMIT_REFUSED, " exceeded", r"^New(?:Cluster|Proc)\(\): (?P<why>(?P<setting>MAX_JOBS_\w+) [^\n]*)",
            "NewCluster(): MAX_JOBS_SUBMITTED exceeded, submit failed. Current total is 5. Limit is 5", SCHEDD),
    Message(Says.SUBMIT_REFUSED, "User record for", r"^NewCluster\(\): (?P<why>fail[^\n]*)",
            "NewCluster(): fail because no User record for bob@example.org", SCHEDD),
    Message(Says.CLAIM_FAILED, "Failed to send REQUEST_CLAIM", rf"to startd {_WHERE}(?:: (?P<why>[^\n]*))?",
            f"Failed to send REQUEST_CLAIM to startd {_MATCH}: SECMAN:2003:TCP connection to startd failed.", SCHEDD),
    Message(Says.CLAIM_FAILED, "Timed out requesting claim", f"claim {_WHERE}",
            f"Timed out requesting claim {_MATCH} after REQUEST_CLAIM_TIMEOUT=1800 seconds.", SCHEDD,
            {"why": "the request for the claim timed out"}),
    Message(Says.CLAIM_FAILED, "Response problem from startd", f"claim {_WHERE}",
            f"Response problem from startd when requesting claim {_MATCH}.", SCHEDD,
            {"why": "the startd broke off the request for the claim"}),
    Message(Says.CLAIM_REFUSED, "NOT accepted for claim", f"claim {_WHERE}",
            f"Request was NOT accepted for claim {_MATCH}", SCHEDD, {"why": "the startd refused the claim"}),
    Message(Says.SHADOW_NOT_SPAWNED, "spawnJobHandlerRaw: Create",
            r"Process\((?P<program>[^,]*), condor_shadow (?:-f )?(?P<job>\d+\.\d+)",
            "spawnJobHandlerRaw: CreateProcess(/usr/sbin/condor_shadow, condor_shadow 1.0 -) failed", SCHEDD),
    # A pilot's slots have a second @ in their names.
    Message(Says.STARTD_SIGNED_OFF, 'ad(s): "< slot1@', r'"< slot1@(?P<name>[\w.-]+)[ ,]',
            '**** Removed(1) Machine ad(s): "< slot1@exec1.example.org >"', LogKind.COLLECTOR),
)
# fmt: on
