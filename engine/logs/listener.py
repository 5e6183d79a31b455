"""Parses the logs in probes' messages once more, for lines that the rules passed over."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ...model.log import LogRecord
from ...sources.remote.protocol import Ask, Message, Unreadable
from ...sources.remote.routing import Report, Route, read_message
from .job_logs import JobLogs
from .store import Logs


class LogListener:
    def __init__(
        self,
        ask: Ask,
        interest: frozenset[bytes] | None,
        name_of: Callable[[str], str],
        read: Callable[[Sequence[LogRecord]], None],
    ) -> None:
        self._parts = Logs(ask, lambda: interest), JobLogs()
        self._name_of = name_of
        self._read = read
        self._routes: dict[str, dict[str, Route[Any]]] = {}

    def on_message(self, key: str, message: Message) -> None:
        if key not in self._routes:
            routes = (
                route for part in self._parts for route in part.routes(key, lambda: self._name_of(key), self._read)
            )
            self._routes[key] = {route.fact.name: route for route in routes}
        with suppress(Unreadable):  # the engine reports it
            report = read_message(message)
            if isinstance(report, Report) and report.fact in self._routes[key]:
                self._routes[key][report.fact].deliver(report)

    def on_reply(self, key: str, name: str, args: Any, result: Any) -> None:
        pass
