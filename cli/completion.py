"""`condortop completion SHELL`: a completion script, made from the argument parser."""

import argparse

import shtab

from ..engine.config.settings import Config
from .arguments import build_parser, commands_of


def run(options: argparse.Namespace, config: Config) -> int:
    parser = build_parser()
    _add_hints(parser)
    print(shtab.complete(parser, shell=options.shell))
    return 0


def _add_hints(parser: argparse.ArgumentParser) -> None:
    for action in parser._actions:  # pyright: ignore[reportPrivateUsage]
        if action.metavar in ("FILE", "PATH", "DIR"):
            vars(action)["complete"] = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE
        elif action.metavar == "DAEMON":
            action.choices = ("startd", "schedd", "collector", "negotiator", "master", "shared_port")
    for command in commands_of(parser).values():
        _add_hints(command)
