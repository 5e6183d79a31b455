"""Pending token requests: what each would grant, and the plan that approves one."""

import asyncio
from typing import NamedTuple

from ..model.intent import Intent
from ..model.machine import Machine
from ..model.problem import Problem
from ..model.text import duration
from ..model.verbs import Verb
from ..sources.remote.tokens import TOKEN_REQUESTS, ApproveOrder, IssuerArgs, TokenRequestRow, TokenRequestsReply
from .asking import ask_who_may_act
from .draft import READ_ONLY, Draft
from .permissions import MOST_SCHEDDS
from .schedd import schedd_host
from .watcher import Watcher

_LEVELS = {
    "READ": "read the pool's state",
    "WRITE": "submit and change jobs",
    "ADVERTISE_STARTD": "join as an execute node, and so receive users' jobs",
    "ADVERTISE_SCHEDD": "join as a submit host",
    "ADVERTISE_MASTER": "advertise a master",
    "NEGOTIATOR": "act as the negotiator",
    "DAEMON": "act as any daemon of the pool",
    "ADMINISTRATOR": "administer the pool",
    "CONFIG": "change daemons' configuration",
}
_ORDINARY = {"READ", "WRITE", "ADVERTISE_STARTD", "ADVERTISE_SCHEDD", "ADVERTISE_MASTER"}


class PendingToken(NamedTuple):
    schedd: str | None  # that would issue it; None: the collector
    request: TokenRequestRow

    @property
    def intent(self) -> Intent:
        return Intent(Verb.APPROVE_TOKEN, token_request=self.request["id"], schedd=self.schedd)


def issuer_name(schedd: str | None) -> str:
    return f"the schedd {schedd}" if schedd else "the collector"


def is_far_reaching(request: TokenRequestRow) -> bool:
    """True if the token would have no limits, or more than those of a user or of a machine that joins."""
    return not request["limits"] or not _ORDINARY.issuperset(map(str.upper, request["limits"]))


def lifetime_of(request: TokenRequestRow) -> str:
    lifetime = request["lifetime"]
    if lifetime is None or lifetime < 0:
        return "for ever"
    return f"for {duration(lifetime)}"


async def _ask(watcher: Watcher, schedd: str | None) -> tuple[Machine, TokenRequestsReply]:
    home = schedd_host(watcher.state, schedd) if schedd else None
    args = IssuerArgs(pool=watcher.other_pool, schedd=schedd)
    return await ask_who_may_act(watcher, home, TOKEN_REQUESTS, args, lambda reply: reply["sees_all"])


async def pending_tokens(watcher: Watcher) -> tuple[list[PendingToken], list[str]]:
    """Returns the requests at the collector and the schedds, and a sentence for each place not seen in full."""
    pending: list[PendingToken] = []
    unseen: list[str] = []

    async def gather(schedd: str | None) -> None:
        try:
            _, reply = await _ask(watcher, schedd)
        except Problem as problem:
            unseen.append(f"Nothing is known of {issuer_name(schedd)}: {problem.why.rstrip('.')}.")
            return
        pending.extend(PendingToken(schedd, request) for request in reply["requests"])
        if not reply["sees_all"]:
            unseen.append(f"At {issuer_name(schedd)}, you see only the requests for your own identity.")

    schedds = list(watcher.state.schedds)
    await asyncio.gather(*map(gather, [None, *schedds[:MOST_SCHEDDS]]))
    if len(schedds) > MOST_SCHEDDS:
        unseen.append(f"Only {MOST_SCHEDDS} of the {len(schedds):,} schedds were asked.")
    return sorted(pending, key=lambda each: each.request["id"]), sorted(unseen)


def _grants(request: TokenRequestRow) -> list[str]:
    if not request["limits"]:
        return ["EVERY right that the pool gives that identity: the request names no limit"]
    return [f"{level}: {_LEVELS.get(level.upper(), 'unknown to condortop')}" for level in request["limits"]]


async def plan_approval(draft: Draft) -> None:
    wanted, schedd = draft.intent.token_request, draft.intent.schedd
    draft.title = f"Approve token request {wanted}"
    via, reply = await _ask(draft.watcher, schedd)
    draft.host = via.name
    request = next((each for each in reply["requests"] if each["id"] == wanted), None)
    if request is None:
        raise Problem(f"Request {wanted} is no longer pending at {issuer_name(schedd)}")
    draft.details.append(("Identity", f"{request['identity']}, {lifetime_of(request)}"))
    draft.add_details("Grants", _grants(request))
    draft.details.append(("Asked by", f"{request['asked_by']} from {request['address']}, at {issuer_name(schedd)}"))
    draft.details.append(("Undo", "None here. A token is revoked with SEC_TOKEN_REVOCATION_EXPR."))
    draft.notes.append(f"Anyone can ask for a token. Check that whoever you expect has the id {wanted}.")
    if reply["read_only"]:
        draft.block(READ_ONLY.why)
    if is_far_reaching(request):
        draft.sweeping = "grants far-reaching rights"
    order = ApproveOrder(do="approve-token", pool=draft.watcher.other_pool, schedd=schedd, request=request)
    draft.add(via, f"condor_token_request_approve -reqid {wanted}; see that it is no longer pending", order)
