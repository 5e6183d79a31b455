"""Delivers a probe's messages to one part of the engine."""

from condortop.sources.remote.routing import read_message


def deliver(routes, message):
    report = read_message({"type": "fact", "time": 1.0, **message})
    next(route for route in routes if route.fact.name == report.fact).deliver(report)


def records_from(logs, key, host, message):
    records = []
    deliver(logs.routes(key, lambda: host, records.extend), message)
    return records
