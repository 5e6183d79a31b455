"""The command line."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ..model import verbs
from .action_arguments import add_deliver, add_kill, add_restart, add_trace, add_verb, conflict_in, purpose_of
from .values import filled, seconds

_FIXED = (
    *("check", "why", "since", "kill", "restart", "rescues", "deliver", "report"),
    *("completion", "cron-config", "probe"),
)
VIEWS = {  # the commands that print a view of the screen, and what each prints
    "jobs": "print the queue, with where jobs run or why they wait",
    "machines": "print the pool's machines",
    "users": "print the pool's users, with their use and priority",
}
COMMANDS = (*_FIXED, *VIEWS, "trace", *verbs.COMMANDS)
WRONG_CALL = 3

_TAKE_A_VALUE = (
    *("--host", "--constraint", "--pool", "--replay", "--record", "--config"),
    *("--for", "--format", "-o", "--output", "--rescue", "--confirm", "--name", "--user", "--reason"),
    *("--column", "--sort", "--by"),
)
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("command", "logs", "replay", "record", "pool", "constraint", "config", "hosts"), None),
    **dict.fromkeys(("demo", "all_hosts", "sudo", "read_only"), False),
}
_ABOUT = "A live monitor for HTCondor. It sets what the daemons say beside what the\nmachine and its logs show."
_USAGE = "condortop [HOST ...] [options]\n       condortop COMMAND [options]"
_EXAMPLES = """examples:
  condortop                     this machine; on a head node, its pool
  condortop exec1 exec2         those machines, over SSH
  condortop --demo              a recorded pool with faults; needs no HTCondor
  condortop --logs ./logs       the same screen on log files
  condortop check --all-hosts   the whole pool's findings, and an exit code
  condortop jobs held           the held jobs, with their reasons
  condortop since 24h           what happened in the last day
  condortop why 12.0            why a job keeps restarting, waits or is held

`condortop COMMAND --help` describes a command; on the screen, ? lists the keys."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        # argparse exits 2, which to a monitoring system means critical.
        self.exit(WRONG_CALL, f"{self.prog}: {message}\nTry `{self.prog} --help`.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("condortop", version("condortop"))
        parser.exit()


def _add_shared(
    parser: argparse.ArgumentParser, inputs: bool = True, record: bool = False, all_hosts: bool = False
) -> None:
    """Adds the options that many commands share.

    They are left out of the result unless given, so that a command's default does not undo one given before it.
    """
    group = parser.add_argument_group("what to watch", argument_default=argparse.SUPPRESS)
    add = group.add_argument
    takes_many_hosts = inputs or all_hosts
    host_help = "that machine, over SSH"
    if takes_many_hosts:
        host_help += "; may be given again"
    add("--host", dest="hosts", action="append", metavar="HOST", help=host_help)
    if takes_many_hosts:
        add("--all-hosts", action="store_true", help="every machine that the collector lists, over SSH")
    if inputs:
        add("--constraint", metavar="EXPR", type=filled, help="only the pool's slots that match, as in condor_status")
        add("--pool", metavar="COLLECTOR", type=filled, help="another pool's collector, as in condor_status")
        files = "log files, folders, archives, or - for stdin"
        add("--logs", nargs="+", action="extend", metavar="PATH", type=filled, help=files)
        add("--replay", metavar="FILE", type=filled, help="a recording")
        add("--demo", action="store_true", help="the recording that comes with condortop")
    if record:
        add("--record", metavar="FILE", type=filled, help="also store what is seen, for --replay")
    add = parser.add_argument_group("rights and settings", argument_default=argparse.SUPPRESS).add_argument
    add("--sudo", action="store_true", help="run the probe under `sudo -n`, which is full root")
    add("--read-only", action="store_true", help="allow no action")
    add("--config", metavar="FILE", type=filled, help="in place of ~/.config/condortop/config.toml")


def _add_view(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    words = "as typed after / on the screen: words, user:NAME, reason:WORD, !WORD or a ClassAd expression"
    add("filter", nargs="*", metavar="FILTER", help="words, or !WORD" if name == "users" else words)
    add("--json", action="store_true", help="print JSON")
    columns = "show this column, or this ClassAd expression; may be given again"
    add("--column", dest="columns", action="append", metavar="NAME", type=filled, help=columns)
    add("--sort", metavar="COLUMN", type=filled, help="order by that column; numbers come largest first")
    if name == "jobs":
        add("--by", choices=("batch", "reason", "job"), default="batch", help="what a row of the table stands for")
    if name == "machines":
        add("--slots", action="store_true", help="list each machine's slots too")
    _add_shared(parser)


def _screen_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="condortop", usage=_USAGE, description=_ABOUT, epilog=_EXAMPLES)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    _add_shared(parser, record=True)
    return parser


def build_parser() -> argparse.ArgumentParser:
    import textwrap

    parser = _screen_parser()
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND", prog="condortop")

    def command(name: str, purpose: str, more: str = "") -> argparse.ArgumentParser:
        about = textwrap.fill(f"{purpose[0].upper()}{purpose[1:]}.", 78)
        return commands.add_parser(name, help=purpose, description=f"{about}\n{more}")

    check = command(
        "check",
        "watch, print the findings, and exit",
        "Exits 2 if a finding is critical, else 1 if one is a warning, else 3 if a\n"
        "requested host or input could not be seen or the call was wrong, else 0.",
    )
    until = "watch for so long; by default, until nothing looks suspicious, and 15 s at most"
    check.add_argument("--for", dest="seconds", type=seconds, metavar="SECONDS", help=until)
    check.add_argument(
        "--format",
        choices=("text", "json", "prometheus", "classad"),
        default="text",
        help="of the output; text by default",
    )
    check.add_argument("--json", dest="format", action="store_const", const="json", help="the same as --format json")
    _add_shared(check, record=True)

    why = command("why", "tell one job's story across all logs, and its cause")
    why.add_argument("job", metavar="JOB", help="a job id, such as 12.0")
    why.add_argument("--name", metavar="SCHEDD", type=filled, help="the job's schedd, as in condor_q")
    why.add_argument("--json", action="store_true", help="print JSON")
    _add_shared(why)

    for name, purpose in VIEWS.items():
        _add_view(command(name, purpose, "Exits 3 if rows may be missing because a daemon did not answer."), name)

    since = command(
        "since",
        "tell what happened to jobs, machines and daemons in a period",
        "Exits 3 if a queue, a history, the collector or a host could not be read.",
    )
    when = "90m, 24h, 7d, 18:00, yesterday, friday 17:00 or 2026-03-01T18:00; 24h by default"
    since.add_argument("when", nargs="*", metavar="WHEN", type=filled, help=when)
    since.add_argument("--json", action="store_true", help="print JSON")
    _add_shared(since, inputs=False, all_hosts=True)

    kill = command("kill", "end a stuck starter, shadow, hook or leftover process, saving its job's output first")
    add_kill(kill)
    _add_shared(kill, inputs=False)

    restart = command("restart", "restart a daemon, also one that hangs")
    add_restart(restart)
    _add_shared(restart, inputs=False)

    for name, verb in verbs.COMMANDS.items():
        parser_of_verb = command(name, purpose_of(verb))
        add_verb(parser_of_verb, verb)
        _add_shared(parser_of_verb, inputs=False)

    trace = command(
        "trace",
        "send one tiny job to a machine, and show it pass each stage",
        "Run it on a submit host, or name one with --host. Exits 0 if the job came\n"
        "back, 2 if it stopped at a stage, 1 if cancelled, and 3 if none was sent.",
    )
    add_trace(trace)
    _add_shared(trace, inputs=False)

    elsewhere = "look there too, beside the default folder and those that the audit log names"
    rescues = command("rescues", "list the sandboxes that were saved, and whether each has been delivered")
    rescues.add_argument("--json", action="store_true", help="print JSON")
    rescues.add_argument("--rescue", metavar="DIR", type=filled, help=elsewhere)
    _add_shared(rescues, inputs=False, all_hosts=True)

    deliver = command(
        "deliver",
        "bring a rescued job's output to its submit folder, and have HTCondor complete the job",
        "Run it on the submit host. --host names the machine that has the rescue;\n"
        "by default, the one on which the job last ran.",
    )
    add_deliver(deliver)
    deliver.add_argument("--rescue", metavar="DIR", type=filled, help=elsewhere)
    _add_shared(deliver, inputs=False)

    report = command("report", "write a redacted bundle to attach to a request for help")
    where = "where to write it, or - for stdout; a name in .tar.gz or .zip gives an archive"
    report.add_argument("-o", "--output", required=True, metavar="FILE", type=filled, help=where)
    report.add_argument("--anonymize", action="store_true", help="also replace users, hosts and addresses")
    _add_shared(report)

    command("completion", "print a completion script").add_argument("shell", choices=("bash", "zsh", "tcsh", "fish"))
    command("cron-config", "print the HTCondor configuration that has a startd publish its findings")
    command("probe", "print the probe as one file, for a site that installs it as a fixed command")
    return parser


def commands_of(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    for action in parser._actions:  # pyright: ignore[reportPrivateUsage]
        if isinstance(action.choices, dict):
            return vars(action)["choices"]
    return {}


def parse(argv: Sequence[str] | None = None) -> argparse.Namespace:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    elif words == ["version"]:
        words = ["--version"]
    position = _command_position(words)
    if position is not None:
        # One parser sees every option, so those given on both sides of the command add up.
        command = words.pop(position)
        parser = commands_of(build_parser())[command]
        known, rest = parser.parse_known_intermixed_args(words, argparse.Namespace(command=command))
    elif {"-h", "--help"} & set(words):
        parser = build_parser()
        known, rest = parser.parse_known_args(["--help"])
    else:
        parser = _screen_parser()
        parser.add_argument("names", nargs="*")
        known, rest = parser.parse_known_intermixed_args(words)
    options = argparse.Namespace(**{**_DEFAULTS, **vars(known)})
    names: list[str] = vars(known).get("names", [])
    options.hosts = list(dict.fromkeys([*names, *(options.hosts or ())]))
    if options.logs and sys.platform == "win32":
        options.logs = [path for pattern in options.logs for path in _expanded(pattern)]
    if mistake := _unknown(rest, options.command) or _mistyped_command(names) or _conflict(options):
        parser.error(mistake)
    return options


def _expanded(pattern: str) -> list[str]:
    """Expands `*` and `?`, which Windows' shells leave to the program. A pattern that matches nothing stays."""
    import glob

    return sorted(glob.glob(pattern.replace("[", "[[]"))) or [pattern]


def _command_position(words: list[str]) -> int | None:
    """Returns the command's place: the first word that is neither an option nor an option's value."""
    in_paths = False
    for position, word in enumerate(words):
        if word.startswith("-") and word != "-":
            in_paths = word == "--logs"
        elif in_paths:
            if word in COMMANDS and words[position - 1] != "--logs" and not os.path.lexists(word):
                return position
        elif position == 0 or words[position - 1] not in _TAKE_A_VALUE:
            return position if word in COMMANDS else None
    return None


def _unknown(rest: list[str], command: str | None) -> str | None:
    if not rest:
        return None
    from difflib import get_close_matches

    screen = build_parser()
    flags = {
        name: [flag for action in parser._actions for flag in action.option_strings]  # pyright: ignore[reportPrivateUsage]
        for name, parser in {None: screen, **commands_of(screen)}.items()
    }
    flag = next((word.partition("=")[0] for word in rest if word.startswith("-")), None)
    if flag is None:
        mistake = f"{rest[0]!r} is one argument too many."
        if "--host" in flags[command]:
            mistake += " To name a machine, put --host before it."
        return mistake
    if takers := [name or "the screen" for name in flags if flag in flags[name]]:
        return f"{flag} is only for: {', '.join(takers)}"
    mistake = f"there is no option {flag!r}."
    if close := get_close_matches(flag, flags[command], n=1, cutoff=0.7):
        mistake += f" Did you mean {close[0]}?"
    return mistake


def _mistyped_command(names: list[str]) -> str | None:
    """Suggests a command if the first host's name looks like a mistyped one."""
    if not names or not names[0].isalpha():
        return None
    from difflib import get_close_matches

    # The verbs are left out, since hosts have names like `remote` and `brain`.
    if close := get_close_matches(names[0].lower(), _FIXED, n=1, cutoff=0.8):
        return f"did you mean `condortop {close[0]}`? If {names[0]} is a host, put --host before it."
    return None


def _conflict(options: argparse.Namespace) -> str | None:
    past = [flag for flag in ("logs", "replay", "demo") if getattr(options, flag)]
    live = [flag for flag in ("hosts", "all_hosts", "record", "pool", "constraint") if getattr(options, flag)]
    if past and len(past + live) > 1:
        first, second = ("--" + flag.replace("_", "-") for flag in (past + live)[:2])
        if second == "--hosts":
            second = "a host"
        return f"{first} cannot be used with {second}"
    if getattr(options, "format", None) == "classad" and (options.hosts or options.all_hosts):
        return "--format classad speaks for this machine alone, and cannot be used with a host"
    if options.command in ("kill", "restart", "deliver", "trace", *verbs.COMMANDS) and len(options.hosts) > 1:
        return f"{options.command} takes one host at most"
    if any(not host or host.startswith("-") for host in options.hosts):
        return "a host's name cannot be empty or start with -"
    return conflict_in(options)
