"""The entry point. Each command's code is imported only when it runs, so that the screen paints early."""

import argparse
import contextlib
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from ..model.problem import Problem
from ..model.text import printable
from ..model.verbs import COMMANDS
from ..sources.faults import fault_problem
from .arguments import VIEWS, WRONG_CALL, parse

INTERRUPTED = 130
_MODULES = {
    None: "screen",
    "cron-config": "cron_config",
    "probe": "print_probe",
    "report": "report.command",
    **dict.fromkeys(VIEWS, "view"),
    **{name: "on_jobs" if verb.on_jobs else "on_machines" for name, verb in COMMANDS.items()},
}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # an ASCII terminal, or a name that is no text
    options = parse(argv)
    _raise_limits()
    try:
        from ..engine.config.settings import load_config

        module = importlib.import_module(f".{_MODULES.get(options.command, options.command)}", __package__)
        code = module.run(options, load_config(options.config))
        sys.stdout.flush()
        return code
    except Problem as problem:
        return _fail(options, problem)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # keeps Python from complaining again as it exits
        return WRONG_CALL
    except OSError as error:
        why = str(error)
        if error.filename:
            why = f"{error.filename}: {error.strerror}"
        return _fail(options, Problem(why))
    except Exception as error:
        return _fail(options, fault_problem(error))


def _raise_limits() -> None:
    """Prepares for a large pool: fewer garbage collections over its slots, and more open files for its connections."""
    gc.set_threshold(50_000, 20, 100)
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 16)), hard))


def _fail(options: argparse.Namespace, problem: Problem) -> int:
    print(f"condortop: {printable(str(problem), keep_newlines=True)}", file=sys.stderr)
    if options.command == "check":  # whatever reads a check's output must find its form there
        from .check import report_failure

        with contextlib.suppress(OSError):
            return report_failure(options, problem)
    return WRONG_CALL


if __name__ == "__main__":
    sys.exit(main())
