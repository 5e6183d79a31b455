"""Runs HTCondor's tools as subprocesses that can be killed, since a sick daemon makes them hang."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from typing import IO, Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Set

from ..base.owner import UserAccount, becoming, must_switch
from ..base.refusal import Refusal

MAX_OUTPUT = 64 << 20
MAX_ERRORS = 16 << 10

_running: Set["subprocess.Popen[bytes]"] = set()
_starting = threading.Lock()


class Result(NamedTuple):
    code: int
    out: str
    err: str
    timed_out: bool
    seconds: float

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    @property
    def why(self) -> str:
        if self.timed_out:
            return f"no answer in {self.seconds:.0f} s"
        return " ".join((self.err or self.out).split())[:400] or f"exit status {self.code}"


def run(
    argv: Sequence[str],
    deadline: float,
    env: Optional[Dict[str, str]] = None,
    account: Optional[UserAccount] = None,
    on_output: Optional[Callable[[bytes], None]] = None,
    given: Optional[bytes] = None,
) -> Result:
    """Runs a tool with `given` as its input. `on_output` gets the output as it comes, and it is then not kept."""
    began = time.monotonic()
    process = _start(argv, env, account, subprocess.DEVNULL if given is None else subprocess.PIPE)
    assert process.stdout and process.stderr
    if given is not None:
        threading.Thread(target=_feed, args=(process.stdin, given), daemon=True).start()
    timer = threading.Timer(deadline, _kill, [process])
    errors: List[bytes] = []
    drain = threading.Thread(target=_drain, args=(process.stderr, errors), daemon=True)
    timer.daemon = True
    timer.start()
    drain.start()
    output = bytearray()
    try:
        for chunk in iter(lambda out=process.stdout: os.read(out.fileno(), 1 << 18), b""):
            (on_output or output.extend)(chunk)
            if len(output) > MAX_OUTPUT:
                raise Refusal(f"{argv[0]} printed more than {MAX_OUTPUT >> 20} MB")
        process.wait()
    finally:
        timer.cancel()
        _kill(process)
        process.wait()
        process.stdout.close()
        _running.discard(process)
    drain.join(1)
    seconds = time.monotonic() - began
    out, err = output.decode(errors="replace"), b"".join(errors).decode(errors="replace")
    return Result(process.returncode, out, err, process.returncode != 0 and seconds >= deadline, seconds)


def kill_all() -> None:
    """Kills all running tools as the probe ends. No tool starts after this."""
    _starting.acquire(timeout=2)
    for process in list(_running):
        _kill(process)
    for process in list(_running):
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.5)


def _encoded(argv: Sequence[str]) -> Any:
    """ClassAds are UTF-8 whatever the locale, which for Python 3.6 over SSH is often ASCII."""
    if os.name == "nt":
        return argv
    return [str(word).encode("utf-8", "surrogateescape") for word in argv]


def _start(
    argv: Sequence[str], env: Optional[Dict[str, str]], account: Optional[UserAccount], stdin: int
) -> "subprocess.Popen[bytes]":
    become: Any = becoming(account) if account and must_switch(account) else None
    with _starting:
        try:
            process = subprocess.Popen(
                _encoded(argv),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=env,
                preexec_fn=become,
                start_new_session=True,
            )
        except OSError as error:
            raise Refusal(f"{argv[0]} could not be run: {error.strerror}") from error
        _running.add(process)
    return process


def _feed(stream: IO[bytes], data: bytes) -> None:
    with contextlib.suppress(OSError), stream:  # the tool's exit status tells why it stopped reading
        stream.write(data)


def _drain(stream: IO[bytes], kept: List[bytes]) -> None:
    with stream:
        kept.append(stream.read(MAX_ERRORS))
        while stream.read(MAX_ERRORS):
            pass


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if process.returncode is None:
        with contextlib.suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(process.pid, signal.SIGKILL)
            else:
                process.kill()
