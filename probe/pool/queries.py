"""Queries that the reader chooses: once, or again and again for as long as it wants them."""

import threading
import time
from collections import OrderedDict
from typing import TYPE_CHECKING, Dict, List

from ..base.refusal import Refusal, explain
from ..condor.ads import Ad
from ..condor.installations import MasterInstallation
from ..condor.query import CHANGED_CONFIG, CONFIG, STARTD, NoAnswer, ToolQuery, ask, chunks, evaluate
from ..context import Context, Request

if TYPE_CHECKING:
    from ...sources.remote import pool as wire

DEADLINE = 50
MOST_REMEMBERED = 16  # fewer than the reader keeps answers of
_ADS_A_MESSAGE = 400


def _ads(installation: MasterInstallation, asked: "wire.QueryArgs") -> List[Ad]:
    """Returns the query's ads. If there are more than its limit, it returns one more than that."""
    name, kind = asked["name"], asked["kind"]
    if asked["source"] in (CONFIG, CHANGED_CONFIG):
        # A daemon of this machine is found by its address file, also when the collector is down.
        is_local = not asked["pool"] and name == installation.settings.get("FULL_HOSTNAME")
        if is_local and (kind or "MASTER").upper() in installation.names("DAEMON_LIST"):
            name = None
    address = installation.address("STARTD") if asked["source"] == STARTD else None
    most = asked["limit"] + 1
    query = ToolQuery(
        asked["source"], asked["columns"], asked["constraint"], kind, name, address, asked["pool"], asked["job"]
    )
    try:
        return ask(installation, query._replace(limit=most), DEADLINE).ads()[:most]
    except NoAnswer:
        if query.constraint and not _is_expression(installation, query.constraint):
            raise Refusal("the constraint is no valid ClassAd expression") from None
        raise


def _is_expression(installation: MasterInstallation, text: str) -> bool:
    """True if the text is a valid ClassAd expression. condor_q blames the schedd for one that is not."""
    try:
        return evaluate(installation, ['[Name = "any"]'], ["Name", f"ifThenElse(true, 1, {text})"]) == [["any", 1]]
    except NoAnswer:
        return False


class QueryLoops:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._running: Dict[str, "wire.StandingQuery"] = {}
        self._answered: "OrderedDict[str, float]" = OrderedDict()  # on the monotonic clock

    def keep(self, wanted: Dict[str, "wire.StandingQuery"]) -> None:
        with self._lock:
            for key in self._running.keys() - wanted.keys():
                self._context.loops.pop("pool_query " + key).stop()
            for key, standing in wanted.items():
                if key not in self._running:
                    self._start(key, standing, self._answered.get(key, -float("inf")) + standing["seconds"])
                elif standing != self._running[key]:
                    self._start(key, standing, 0)
            self._running = wanted

    def _start(self, key: str, standing: "wire.StandingQuery", due: float) -> None:
        """Starts the query's loop.

        It waits until `due`, so that turning between views does not ask a daemon more often.
        """
        first = True

        def run_if_due() -> None:
            nonlocal first
            is_early = first and time.monotonic() < due
            first = False
            loop = self._context.loops.get("pool_query " + key)
            if loop:
                loop.seconds = due - time.monotonic() if is_early else standing["seconds"]
            if not is_early:
                self._answer(key, standing["query"])

        self._context.every("pool_query " + key, standing["seconds"], run_if_due)

    def _answer(self, key: str, query: "wire.QueryArgs") -> None:
        try:
            ads = _ads(self._context.installation(), query)
        except Exception as error:
            refusal = explain(error)
            self._send({"query": key, "failure": {"why": refusal.why, "cure": refusal.cure}})
            return
        with self._lock:  # an earlier loop for the same query may still be at work
            for chunk in chunks(ads, _ADS_A_MESSAGE):
                self._send({"query": key, "ads": chunk})
            self._send({"query": key, "whole": True})
            self._answered[key] = time.monotonic()
            self._answered.move_to_end(key)
            if len(self._answered) > MOST_REMEMBERED:
                self._answered.popitem(last=False)

    def _send(self, part: "wire.AnswerPart") -> None:
        self._context.publish("pool_answer", part)


def once(context: Context, request: "Request[wire.QueryArgs]") -> List[Ad]:
    return _ads(context.installation(), request.args)


def keep(context: Context, request: "Request[wire.StandingArgs]") -> None:
    """Runs these queries from now on, and no others."""
    standing: QueryLoops = context.shared.setdefault("queries", QueryLoops(context))
    standing.keep(request.args["queries"])
