"""A user's share of the pool, and the right to submit."""

import math
from typing import TYPE_CHECKING, Dict, List, Optional

from ..base.names import without_domain
from ..base.refusal import Refusal
from ..condor.ads import Ad
from ..condor.installations import MasterInstallation
from ..condor.query import PRIORITIES, USERS, ToolQuery, ask, is_plain_name
from ..context import Context, Request
from .asking import COMMAND, allowed, command, pool_option
from .schedd import Schedd
from .session import DONE, FAILED, Result, Work
from .target import TargetChanged

if TYPE_CHECKING:
    from ...sources.remote import users as wire

_ATTRIBUTES: "Dict[wire.ShareSetting, str]" = {"factor": "PriorityFactor", "ceiling": "Ceiling", "floor": "Floor"}
_ACCOUNT_COLUMNS = ("Name", "IsAccountingGroup", "WeightedResourcesUsed", *_ATTRIBUTES.values())
_DIGITS = 4  # the negotiator hands back a factor of 2500.5 as 2500.499999
_TAKING_EFFECT = 10  # seconds


def _check_name(name: str) -> None:
    """Refuses a name that a tool could take for an option. Whoever submits a job chooses its account's name."""
    if not is_plain_name(name):
        raise Refusal(f"{name} is not a name that can be given to HTCondor's tools")


def _account(installation: MasterInstallation, name: str, pool: Optional[str]) -> Ad:
    _check_name(name)
    ads = ask(installation, ToolQuery(PRIORITIES, _ACCOUNT_COLUMNS, pool=pool), COMMAND).ads()
    accounts = [ad for ad in ads if not ad.get("IsAccountingGroup")]
    found = [ad for ad in accounts if name in (ad.get("Name"), without_domain(str(ad.get("Name"))))]
    if not found:
        raise Refusal(f"The negotiator has no account {name}", "It makes one when it first considers the user's jobs.")
    if len(found) > 1:
        raise Refusal(f"The negotiator has several accounts {name}, in different domains")
    return found[0]


def look_up_account(context: Context, request: "Request[wire.AccountArgs]") -> "wire.AccountReply":
    installation, pool = context.installation(), request.args["pool"]
    ad = _account(installation, request.args["account"], pool)
    return {
        "account": ad["Name"],
        "settings": {setting: round(ad[name], _DIGITS) for setting, name in _ATTRIBUTES.items() if name in ad},
        "in_use": ad.get("WeightedResourcesUsed", 0),
        "may_change": bool(allowed(installation, [*pool_option(pool), "-type", "negotiator"], "ADMINISTRATOR")),
        "read_only": context.read_only,
    }


def set_share(work: Work, order: "wire.ShareOrder") -> Result:
    installation, account, setting = work.context.installation(), order["account"], order["setting"]

    def is_at(value: float) -> bool:
        now = _account(installation, account, order["pool"])[_ATTRIBUTES[setting]]
        return math.isclose(now, value, rel_tol=1e-7, abs_tol=10**-_DIGITS)

    if not is_at(order["old"]):
        raise TargetChanged(f"The {setting} of {account} has been changed since the plan was made")
    value = f"{order['new']:.10g}"
    command(installation, "condor_userprio", *pool_option(order["pool"]), f"-set{setting}", account, value)
    # The tool reports success for a ceiling or a floor without waiting for the negotiator's answer.
    if not work.wait("the negotiator to show it", lambda: is_at(order["new"]), _TAKING_EFFECT, poll=1):
        return FAILED, f"The negotiator still has the old {setting}: its log tells if it refused."
    return DONE, f"The negotiator has the new {setting} of {account}."


def _records(schedd: Schedd) -> "List[wire.SubmitterRow]":
    query = ToolQuery(USERS, ("User", "Enabled", "DisableReason"), name=schedd.name, pool=schedd.pool)
    return [
        {"user": str(user), "may_submit": enabled is None or bool(enabled), "reason": str(reason or "")}
        for user, enabled, reason in ask(schedd.installation, query, COMMAND).rows()
    ]


def look_up_submitter(context: Context, request: "Request[wire.SubmitterArgs]") -> "wire.SubmitterReply":
    schedd = Schedd(context, request.args)
    records = [each for each in _records(schedd) if without_domain(each["user"]) == request.args["user"]]
    return {"records": records, "may_change": schedd.rights().on_all_jobs, "read_only": context.read_only}


def set_submitting(work: Work, order: "wire.SubmittingOrder") -> Result:
    schedd, user = Schedd(work.context, order), order["user"]
    _check_name(user)
    if order["may_submit"]:
        result = schedd.run("condor_qusers", "-enable", user)
    else:
        result = schedd.run("condor_qusers", "-disable", user, "-reason", order["reason"])
    # The tool exits with 0 even if the schedd changed nothing.
    if not any(each["user"] == user and each["may_submit"] == order["may_submit"] for each in _records(schedd)):
        return FAILED, f"The schedd {schedd.name} has not changed its record of {user}: {result.why}"
    if order["may_submit"]:
        return DONE, f"{user} may submit to {schedd.name}."
    return DONE, f"{user} may no longer submit to {schedd.name}."
