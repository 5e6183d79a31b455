"""The probe's main loop: requests in and messages out, one JSON object a line."""

import contextlib
import importlib
import json
import os
import signal
import socket
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, BinaryIO, Dict, Optional, Tuple

from .base.owner import current_account
from .base.refusal import Refusal, explain
from .base.system import IS_WINDOWS, is_privileged

if TYPE_CHECKING:
    from .context import Context, Request

Json = Dict[str, Any]

PROTOCOL = 3
MARKER = b"condortop-probe-ready"  # what comes before it is a login script's chatter

# A call is named GROUP.FUNCTION. Recordings hold these names, so they stay when a module moves.
_MODULES = {
    "audit": ".steps.audit",
    "details": ".machine.details",
    "investigation": ".investigation.calls",
    "job_logs": ".jobs.watch",
    "logs": ".logs.calls",
    "machine": ".machine.watch",
    "pool": ".pool.watch",
    "report": ".machine.setup",
    "rescues": ".steps.rescue_calls",
    "sandbox": ".machine.sandbox",
    "since": ".jobs.since",
    "stacks": ".waits.calls",
    "steps": ".steps.calls",
    "why": ".jobs.why",
}


class Server:
    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._writing = threading.Lock()
        self._running: Dict[int, Tuple["Request[Any]", threading.Thread]] = {}
        self._options: Optional[Json] = None
        self._context: Optional["Context"] = None

    def send(self, message: Json) -> None:
        line = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        # Nobody may be listening any more; a step under way goes on all the same.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._output.write(line)
            self._output.flush()

    def handle(self, message: Json) -> None:
        if self._options is None:
            self._options = message  # only the first line sets them, so that no later one can lift read-only
            self.send(_hello())
        elif "cancel" in message:
            running = self._running.get(message["cancel"])
            if running:
                running[0].cancelled.set()
        else:
            from .context import Context, Request  # after the hello, for which other hosts' logins may be waiting

            interval, read_only = float(self._options.get("interval", 2)), bool(self._options.get("read_only"))
            self._context = self._context or Context(self.send, interval, read_only)
            request: Request[Any] = Request(message["id"], message.get("args") or {}, self.send)
            thread = threading.Thread(target=self._answer, args=(self._context, message["call"], request), daemon=True)
            self._running[request.number] = request, thread
            thread.start()

    def _answer(self, context: "Context", call: str, request: "Request[Any]") -> None:
        try:
            self.send({"type": "reply", "id": request.number, "result": _find(call)(context, request)})
        except Exception as error:
            refusal = explain(error)
            self.send({"type": "reply", "id": request.number, "error": {"why": refusal.why, "cure": refusal.cure}})
        finally:
            del self._running[request.number]

    def close(self) -> None:
        if self._context is None:
            return
        from .condor import tools

        self._context.closing.set()
        for request, thread in list(self._running.values()):
            if request.must_finish:
                thread.join()
        for tidy_up in list(self._context.at_close.values()):
            tidy_up()
        tools.kill_all()
        journal = sys.modules.get(f"{__package__}.condor.journal")
        if journal:
            journal.remove_copies()


def _find(call: str) -> Any:
    group, _, function = call.partition(".")
    if IS_WINDOWS and group in ("audit", "rescues"):
        raise Refusal("It runs Windows, where condortop takes no actions and so has made no rescues")
    try:
        return importlib.import_module(_MODULES[group], __package__).CALLS[function]
    except (ImportError, AttributeError, KeyError) as error:
        raise Refusal(f"this probe has no call {call} ({error})", "Install the probe of this release.") from error


def _hello() -> Json:
    account = current_account()
    return {
        "type": "hello",
        "protocol": PROTOCOL,
        "host": socket.gethostname(),
        "time": time.time(),
        "user": account.name,
        "privileged": is_privileged(),
        "platform": sys.platform,
        "python": sys.version.split()[0],
        "pid": os.getpid(),
    }


def serve() -> None:
    # The closing pipe ends the probe. A handler, unlike SIG_IGN, is not inherited by the tools.
    for name in ("SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda _number, _frame: None)
    signal.signal(signal.SIGTERM, lambda _number, _frame: sys.exit())
    os.chdir(os.path.abspath(os.sep))  # holds no mount busy, and no sandbox
    sys.stdout.buffer.write(b"\n" + MARKER + b"\n")
    sys.stdout.buffer.flush()
    server = Server(sys.stdout.buffer)
    try:
        for line in sys.stdin.buffer:
            if line.startswith(b"{"):  # an installed probe may be sent the packed probe too
                server.handle(json.loads(line.decode()))
    except SystemExit:
        pass
    finally:
        server.close()
    os._exit(0)  # a thread may be blocked in a read for ever
