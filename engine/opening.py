"""Makes the engine that a command line asks for."""

from argparse import Namespace
from dataclasses import replace

from ..model.state import Mode
from ..model.verbs import COMMANDS
from .config.settings import Config
from .engine import Engine
from .logs.earlier import EarlierLines


def build_engine(options: Namespace, config: Config, pool: bool = True) -> Engine:
    """Makes the engine, before or within the event loop. With `pool`, a head node's probe also asks about the pool."""
    config = replace(config, read_only=config.read_only or options.read_only)
    mode = _mode(options)
    engine = Engine(config, mode, options.sudo, batch=options.command is not None)
    if mode is Mode.FILES:
        from ..sources.files.source import FileSource

        interest = engine.knowledge.runner.logs.interest
        slots = options.command not in ("check", "why")
        engine.add_source(FileSource(options.logs, interest, slots, on_screen=not engine.batch))
    elif mode is Mode.REPLAY:
        from .replay.attach import attach_demo, attach_replay

        if options.demo:
            attach_demo(engine)
        else:
            attach_replay(engine, options.replay)
    else:
        if options.record:
            from .replay.attach import attach_recorder

            attach_recorder(engine, options.record)
        EarlierLines(engine)
        _open_machines(engine, options, pool)
    return engine


def _mode(options: Namespace) -> Mode:
    if options.logs:
        return Mode.FILES
    if options.replay or options.demo:
        return Mode.REPLAY
    return Mode.LIVE


def _open_machines(engine: Engine, options: Namespace, pool: bool) -> None:
    acting = options.command in ("kill", "restart", "trace", *COMMANDS)
    hosts = options.hosts
    if not (hosts or acting or options.all_hosts):
        hosts = engine.config.hosts
    if not hosts:
        engine.open_local()
    for host in hosts:
        engine.add_host(host)
    engine.pool_options = {"pool": options.pool, "constraint": options.constraint}
    engine.pool_from_head = pool and not acting
    wants_findings = options.command not in ("why", "since") and not acting
    engine.looks_inside = wants_findings and engine.config.ask_starters is not False
    engine.investigates = engine.looks_inside and pool
    engine.all_hosts = options.all_hosts
    asks_only_for_its_target = acting or options.command == "why"
    if options.all_hosts or ((options.pool or options.constraint) and not asks_only_for_its_target):
        engine.watch_pool()
