"""Pending token requests, and their approval.

Whoever knows a request's id and its ClientId can collect the approved token. So the ClientId never leaves this module,
and neither does the tools' standard output, which holds it.
"""

import json
import re
from typing import TYPE_CHECKING, List, Optional

from ..base.refusal import Refusal
from ..condor.ads import Ad
from ..condor.installations import MasterInstallation
from ..condor.query import is_plain_name
from ..condor.schedds import is_own_schedd
from ..condor.tools import Result as ToolResult
from ..context import Context, Request
from .asking import COMMAND, allowed, pool_option
from .session import DONE, FAILED, Result, Work
from .target import TargetChanged

if TYPE_CHECKING:
    from ...sources.remote import tokens as wire

_REQUEST_ID = re.compile(r"[0-9]{1,12}")


def _issuer_options(installation: MasterInstallation, args: "wire.IssuerArgs") -> List[str]:
    schedd, pool = args["schedd"], args["pool"]
    if schedd is None:
        return [*pool_option(pool), "-type", "collector"]
    if not is_plain_name(schedd):
        raise Refusal(f"{schedd} is not a schedd's name")
    if not pool and is_own_schedd(installation, schedd):
        return ["-type", "schedd"]
    return [*pool_option(pool), "-type", "schedd", "-name", schedd]


def _why_it_failed(result: ToolResult) -> str:
    return result._replace(out="").why


def _row(ad: Ad) -> "wire.TokenRequestRow":
    return {
        "id": str(ad.get("RequestId")),
        "identity": str(ad.get("RequestedIdentity")),
        "limits": str(ad.get("LimitAuthorization", "")).replace(",", " ").split(),
        "lifetime": ad.get("TokenLifetime"),
        "asked_by": str(ad.get("AuthenticatedIdentity")),
        "address": str(ad.get("PeerLocation")),
    }


def _pending(installation: MasterInstallation, options: List[str]) -> "List[wire.TokenRequestRow]":
    result = installation.run(["condor_token_request_list", *options, "-json"], COMMAND)
    if not result.ok:
        raise Refusal(f"condor_token_request_list failed: {_why_it_failed(result)}")
    try:
        ads: List[Ad] = json.loads(result.out.strip() or "[]", strict=False)
    except ValueError:
        raise Refusal("condor_token_request_list printed something that is not JSON") from None
    return [_row(ad) for ad in ads]


def pending_at_collector(installation: MasterInstallation, pool: Optional[str]) -> "List[wire.TokenRequestRow]":
    return _pending(installation, _issuer_options(installation, {"schedd": None, "pool": pool}))


def list_requests(context: Context, request: "Request[wire.IssuerArgs]") -> "wire.TokenRequestsReply":
    installation = context.installation()
    options = _issuer_options(installation, request.args)
    requests = _pending(installation, options)
    sees_all = bool(allowed(installation, options, "ADMINISTRATOR"))
    return {"requests": requests, "sees_all": sees_all, "read_only": context.read_only}


def approve(work: Work, order: "wire.ApproveOrder") -> Result:
    installation, shown = work.context.installation(), order["request"]
    options = _issuer_options(installation, order)
    if not _REQUEST_ID.fullmatch(shown["id"]):  # with an empty id, the tool approves whichever request comes first
        raise Refusal(f"{shown['id']} is not a request's id")
    if shown not in _pending(installation, options):
        raise TargetChanged(f"Request {shown['id']} is no longer pending as the plan showed it")
    argv = ["condor_token_request_approve", *options, "-reqid", shown["id"]]
    result = installation.run(argv, COMMAND, given=b"yes\n")
    if not result.ok:
        return FAILED, f"Request {shown['id']} was not approved: {_why_it_failed(result)}"
    if shown in _pending(installation, options):
        return FAILED, f"Request {shown['id']} is still pending: the daemon's log tells why."
    return DONE, f"Request {shown['id']} is approved, and {shown['address']} can collect its token."
