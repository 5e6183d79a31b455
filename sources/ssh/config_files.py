"""Reads ssh's configuration where there is no ssh to do it. asyncssh's reader is not public, and drops keywords."""

import getpass
import glob
import os
import re
import shlex
import subprocess
from fnmatch import fnmatchcase
from itertools import takewhile

from ...model.problem import Problem
from ...model.text import printable
from .. import system_settings
from .route import SshRoute, Target

_SYSTEM_FOLDER = f"{system_settings.FOLDER}/ssh"
# Each file comes with the folder that its Includes are in.
_USUAL_FILES = {"~/.ssh/config": "~/.ssh", f"{_SYSTEM_FOLDER}/ssh_config": _SYSTEM_FOLDER}
_LINE = re.compile(r"\s*(?P<keyword>[^\s=#]+)\s*=?\s*(?P<value>.*?)\s*")
_OLD_NAMES = {
    "challengeresponseauthentication": "kbdinteractiveauthentication",
    "pubkeyacceptedkeytypes": "pubkeyacceptedalgorithms",
}
_REPEATED = ("identityfile", "certificatefile")
_COMMANDS = ("proxycommand", "knownhostscommand", "localcommand", "remotecommand")
_PROXIES = {"proxycommand", "proxyjump"}
_SWITCHES = ("yes", "no", "true", "false", "none")
_DEEPEST_INCLUDE = 16
_EXEC_SECONDS = 30


def read_config_files(target: Target, config_file: str) -> SshRoute:
    """The route that `ssh -G` would give, less ssh's defaults. Blocks on files and on `Match exec`."""
    if config_file:
        files = {config_file: "~/.ssh"}
    else:
        files = {path: folder for path, folder in _USUAL_FILES.items() if os.path.isfile(os.path.expanduser(path))}
    reader = _SshConfigReader(target)
    reader.read_all(files)
    if reader.wants_final_pass:
        reader.begin_final_pass()
        reader.read_all(files)
    return reader.route


class _SshConfigReader:
    def __init__(self, target: Target) -> None:
        self._options: dict[str, list[str]] = {}
        self._name = target.host  # what Host lines are matched against
        self._is_final_pass = False
        self.wants_final_pass = False
        self.route = SshRoute(target, self._options)
        if target.user:
            self._options["user"] = [target.user]
        if target.port:
            self._options["port"] = [str(target.port)]

    def begin_final_pass(self) -> None:
        self._is_final_pass = True
        self._name = self.route.host
        self._options["hostname"] = [self._name]

    def read_all(self, files: dict[str, str]) -> None:
        for path, include_folder in files.items():
            self._read(os.path.expanduser(path), os.path.expanduser(include_folder), depth=0)

    def _read(self, path: str, include_folder: str, depth: int) -> None:
        applies = True
        for number, line in enumerate(_lines_of(path), start=1):
            parts = _LINE.fullmatch(line)
            if not parts:
                continue
            keyword, value = parts["keyword"].lower(), parts["value"]
            try:
                if keyword == "host":
                    applies = _matches(self._name, _words(value))
                elif keyword == "match":
                    applies = self._meets_all(_words(value))
                elif applies and keyword == "include":
                    self._include(_words(value), include_folder, depth + 1)
                elif applies:
                    self._set(_OLD_NAMES.get(keyword, keyword), value)
            except ValueError as error:
                raise _unreadable(f"{path} line {number}: {error}") from None

    def _include(self, patterns: list[str], folder: str, depth: int) -> None:
        if depth > _DEEPEST_INCLUDE:
            raise ValueError("the Includes lead in a circle")
        for pattern in patterns:
            for path in sorted(glob.glob(os.path.join(folder, os.path.expanduser(pattern)))):
                if os.path.isfile(path):
                    self._read(path, folder, depth)

    def _set(self, keyword: str, text: str) -> None:
        """The first value of a keyword holds, except that keys and certificates add up."""
        value = text if keyword in _COMMANDS else " ".join(_words(text))
        if value.lower() in _SWITCHES:
            value = value.lower()
        if keyword == "port" and not (value.isdecimal() and 0 < int(value) < 65536):
            raise ValueError(f"'{value}' is not a port")
        if keyword == "hostname":
            value = value.replace("%h", self.route.target.host).replace("%%", "%").lower()
        if keyword in _PROXIES and not _PROXIES.isdisjoint(self._options):
            return
        values = self._options.setdefault(keyword, [])
        if not values or (keyword in _REPEATED and value not in values):
            values.append(value)

    def _meets_all(self, words: list[str]) -> bool:
        """True if every criterion of a Match line holds."""
        holds = True
        while words:
            word = words.pop(0).lower()
            criterion = word.removeprefix("!")
            is_negated = word != criterion
            if criterion == "final":
                self.wants_final_pass = True
            if criterion in ("all", "final", "canonical"):
                is_met = criterion == "all" or self._is_final_pass
            elif not words:
                raise ValueError(f"Match {criterion} lacks its argument")
            else:
                argument = words.pop(0)
                is_met = holds and self._meets(criterion, argument)  # no command runs once the line has failed
            if is_met == is_negated:
                holds = False
        return holds

    def _meets(self, criterion: str, argument: str) -> bool:
        if criterion == "exec":
            return _succeeds(self.route.expand(argument))
        subjects = {
            "host": self.route.host,
            "originalhost": self.route.target.host,
            "user": self.route.user,
            "localuser": getpass.getuser(),
            "tagged": self.route.text("tag"),
        }
        if criterion not in subjects:
            raise ValueError(f"Match {criterion} needs OpenSSH's client, which is not installed")
        if criterion in ("host", "originalhost"):
            return _matches(subjects[criterion].lower(), argument.lower().split(","))
        return _matches(subjects[criterion], argument.split(","))


def _lines_of(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).splitlines()
    except OSError as error:
        raise _unreadable(f"{path}: {error.strerror}") from None


def _words(text: str) -> list[str]:
    """Splits at blanks outside quotes, up to a comment."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""  # a `#` inside a word starts none
    if os.name == "nt":
        lexer.escape = ""
    words = list(takewhile(lambda word: not word.startswith("#"), lexer))
    if not words:
        raise ValueError("the keyword lacks its value")
    return words


def _matches(name: str, patterns: list[str]) -> bool:
    """True if a pattern fits the name, and none that starts with `!` does."""
    fitting = [each for each in patterns if fnmatchcase(name, each.removeprefix("!").replace("[", "[[]"))]
    return bool(fitting) and not any(each.startswith("!") for each in fitting)


def _succeeds(command: str) -> bool:
    nowhere = subprocess.DEVNULL
    try:
        done = subprocess.run(command, shell=True, stdin=nowhere, stdout=nowhere, stderr=nowhere, timeout=_EXEC_SECONDS)
    except subprocess.TimeoutExpired:
        raise ValueError(f"Match exec did not finish in {_EXEC_SECONDS} s") from None
    return done.returncode == 0


def _unreadable(why: str) -> Problem:
    return Problem(f"The SSH configuration cannot be read: {printable(why)}")
