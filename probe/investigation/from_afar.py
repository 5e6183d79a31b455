"""Tests another machine with HTCondor's own tools, the cheapest test first."""

import contextlib
import socket
import time
from typing import TYPE_CHECKING, Dict, Generator, List, Optional, Tuple

from ..base.owner import current_account
from ..base.refusal import explain
from ..condor.ads import as_ads, read_rows
from ..condor.installations import MasterInstallation, is_site_account
from ..condor.local_daemons import is_this_machine
from ..condor.query import STARTD, ToolQuery, ask, greet
from ..condor.unanswered import run_bounded
from ..context import Context, Refusal
from ..steps.tokens import pending_at_collector
from .credentials import signing_keys
from .logs import LogFetcher
from .settings import running_settings
from .suspect import DEADLINE, Listed, addresses_of, as_number, daemons_of, name_of, peers_of

if TYPE_CHECKING:
    from ...sources.remote.investigation import FromAfar, FromAfarArgs, Head, PastJob, Reach, RunningJob, Trust

GREETING_SECONDS = 4
CONNECT_SECONDS = 2
SHARED_PORT = 9618
JOINING_SECONDS = 8  # a master that has just started advertises itself within these
PEERS_ASKED = 2
PAST_JOBS = 20
# A node logs each refusal as an error, so the question is not put again soon.
REFUSAL_SECONDS = 1800
_NEED_AN_ANSWER = ("trust", "history", "logs")
_HEAD_SETTINGS = ("UID_DOMAIN", "FILESYSTEM_DOMAIN", "TRUST_DOMAIN", "DAEMON_LIST")


class Investigator:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._logs = LogFetcher(context)
        self._refusals: Dict[str, Tuple[float, str]] = {}  # by a daemon's address: when, and its words

    def investigate(self, args: "FromAfarArgs") -> "FromAfar":
        installation = self._context.installation()
        host = name_of(args["host"])
        head = _head(installation, args["salt"])
        seen: FromAfar = {"asked": args["host"], "host": host, "head": head, "not_run": {}, "addresses": []}
        if is_this_machine(installation, host):
            seen["host"] = head["name"]
            return seen
        with _noting_failure(seen, "name", "reach", "clock", "peers", *_NEED_AN_ANSWER):
            self._examine(installation, args, seen)
        with _noting_failure(seen, "requests"):
            _expect_rights(args)
            own = {args["host"], *seen["addresses"], *addresses_of(seen["host"])}
            requests = pending_at_collector(installation, args["pool"])
            seen["requests"] = [each["id"] for each in requests if each["address"] in own]
        return seen

    def _examine(self, installation: MasterInstallation, args: "FromAfarArgs", seen: "FromAfar") -> None:
        pool = args["pool"]
        daemons = daemons_of(installation, seen["host"], pool)
        main = next(iter(daemons.values()), None)
        if main:
            seen["host"] = main.host
            seen["addresses"] = sorted({each.host_and_port[0] for each in daemons.values()})
            clock, heard = main.number("MyCurrentTime"), main.number("LastHeardFrom")
            if clock and heard:
                seen["skew"] = clock - heard
            seen["reach"] = _reach(installation, main, daemons.get("MASTER"), pool)
        answers = "reach" in seen and seen["reach"]["answer"] == "answered"
        peers: List[Listed] = []
        if "SCHEDD" not in daemons or "STARTD" in daemons:
            with _noting_failure(seen, "peers"):
                peers = peers_of(installation, [seen["host"], *args["suspects"]], pool)
                _compare(installation, daemons.get("STARTD"), answers, peers, pool, seen)
        if main is None:
            seen["listens_unlisted"] = _listens_unlisted(installation, seen["host"], pool)
            raise Refusal("the collector has no ad of it")
        if answers:
            self._question(installation, main, peers, args, seen)
        else:
            seen["not_run"].update(dict.fromkeys(_NEED_AN_ANSWER, "it does not answer"))
        if args["fetch_logs"] and "reach" in seen and (answers or seen["reach"]["master_answers"]):
            with _noting_failure(seen, "logs"):
                _expect_rights(args)
                seen["logs"] = self._logs.fetch(daemons, seen.get("skew", 0), pool)

    def _question(
        self,
        installation: MasterInstallation,
        main: Listed,
        peers: List[Listed],
        args: "FromAfarArgs",
        seen: "FromAfar",
    ) -> None:
        pool = args["pool"]
        with _noting_failure(seen, "trust"):
            _expect_rights(args)
            trust = seen["trust"] = self._trust(installation, main, pool)
            compared = seen.get("settings")
            answering = [each for each in peers if compared and each.host in compared["peers"]]
            if answering and not trust["accepted"]:
                trust["peers_refuse"] = not self._trust(installation, answering[0], pool)["accepted"]
        if main.daemon == "STARTD":
            with _noting_failure(seen, "history"):
                seen["running"] = _running_jobs(installation, main)
                seen["history"] = _past_jobs(installation, main, pool)

    def _trust(self, installation: MasterInstallation, daemon: Listed, pool: Optional[str]) -> "Trust":
        refused_at, said = self._refusals.get(daemon.address, (-float("inf"), ""))
        if time.monotonic() - refused_at < REFUSAL_SECONDS:
            return {"accepted": False, "said": said, "peers_refuse": False}
        command = ["condor_ping", "-address", daemon.address, "-type", daemon.daemon.lower(), "DAEMON"]
        result = run_bounded(daemon.asked(installation, pool), DEADLINE, lambda: installation.run(command, DEADLINE))
        if result.timed_out:
            raise Refusal(f"condor_ping: {result.why}")
        said = " ".join(f"{result.out} {result.err}".split())[:400]
        if not result.ok:
            self._refusals[daemon.address] = time.monotonic(), said
        return {"accepted": result.ok, "said": said, "peers_refuse": False}


@contextlib.contextmanager
def _noting_failure(seen: "FromAfar", *topics: str) -> Generator[None, None, None]:
    """One test that cannot be run costs no other."""
    try:
        yield
    except Exception as error:
        for topic in topics:
            seen["not_run"].setdefault(topic, explain(error).why)


def _expect_rights(args: "FromAfarArgs") -> None:
    if not (args["as_any_user"] or is_site_account(current_account().uid)):
        raise Refusal("it takes root or the condor account")


def _head(installation: MasterInstallation, salt: str) -> "Head":
    settings = installation.settings
    head: Head = {
        "name": settings.get("FULL_HOSTNAME", ""),
        "settings": {name: settings.get(name, "") for name in _HEAD_SETTINGS},
        "keys": {},
    }
    if installation.runs("COLLECTOR"):
        with contextlib.suppress(OSError, Refusal):
            head["keys"] = signing_keys(installation, salt)
    return head


def _reach(installation: MasterInstallation, main: Listed, master: Optional[Listed], pool: Optional[str]) -> "Reach":
    host, port = main.host_and_port
    result = greet(installation, main.asked(installation, pool), main.address, GREETING_SECONDS)
    reach: Reach = {
        "daemon": main.daemon,
        "address": f"{host}:{port}",
        "answer": "answered",
        "why": "",
        "port": "",
        "master_answers": False,
        "heard": max(0, (main.number("time()") or 0) - (main.number("LastHeardFrom") or 0)),
        "uptime": (main.number("MyCurrentTime") or 0) - (main.number("DaemonStartTime") or 0),
    }
    if result.ok:
        return reach
    reach["answer"], reach["why"] = "silent" if result.timed_out else "failed", result.why
    # A daemon behind a broker or on a private network is not expected to take connections at that port.
    if "CCBID=" not in main.address and "PrivAddr=" not in main.address:
        reach["port"] = _try_port(host, port)
    if master and master is not main and reach["port"] in ("open", ""):
        asked = master.asked(installation, pool)
        reach["master_answers"] = greet(installation, asked, master.address, GREETING_SECONDS).ok
    return reach


def _listens_unlisted(installation: MasterInstallation, host: str, pool: Optional[str]) -> bool:
    if _try_port(host, SHARED_PORT) != "open":
        return False
    time.sleep(JOINING_SECONDS)
    return not daemons_of(installation, host, pool)


def _try_port(host: str, port: int) -> str:
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        return error.strerror or "Connection timed out"
    return "open"


def _compare(
    installation: MasterInstallation,
    startd: Optional[Listed],
    answers: bool,
    peers: List[Listed],
    pool: Optional[str],
    seen: "FromAfar",
) -> None:
    def settings_of(daemon: Listed) -> Optional[Dict[str, str]]:
        with contextlib.suppress(Refusal):
            return running_settings(installation, daemon.asked(installation, pool), daemon.address)
        return None

    if startd:
        seen["ads"] = {"own": startd.compared(), "peers": {each.host: each.compared() for each in peers}}
    seen["settings"] = {"own": None, "peers": {}}
    if startd and answers:
        seen["settings"]["own"] = settings_of(startd)
    for peer in peers[:PEERS_ASKED]:
        theirs = settings_of(peer)
        if theirs:
            seen["settings"]["peers"][peer.host] = theirs


def _running_jobs(installation: MasterInstallation, startd: Listed) -> "List[RunningJob]":
    columns = ["JobId", "RemoteOwner", "Disk", "DiskUsage"]
    query = ToolQuery(STARTD, columns, 'JobId =!= undefined && Activity != "Idle"', address=startd.address)
    return [
        {"id": str(job), "owner": str(owner), "given_kb": as_number(given) or 0, "used_kb": as_number(used) or 0}
        for job, owner, given, used in ask(installation, query, DEADLINE).rows()
    ]


def _past_jobs(installation: MasterInstallation, startd: Listed, pool: Optional[str]) -> "List[PastJob]":
    columns = ["Owner", "ExitCode", "JobDuration"]
    command = ["condor_history", "-startd", "-name", startd.name, "-limit", str(PAST_JOBS), "-af:tV", *columns]
    if pool:
        command[1:1] = ["-pool", pool]
    result = run_bounded(startd.asked(installation, pool), DEADLINE, lambda: installation.run(command, DEADLINE))
    if not result.ok:
        raise Refusal(f"condor_history -startd: {result.why}")
    jobs: List[PastJob] = []
    for ad in as_ads(columns, read_rows(result.out, len(columns))):
        code = as_number(ad.get("ExitCode"))
        seconds = as_number(ad.get("JobDuration")) or 0
        jobs.append(
            {"owner": str(ad.get("Owner")), "exit_code": None if code is None else int(code), "seconds": seconds}
        )
    return jobs
