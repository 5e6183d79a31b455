"""Replaces users, hosts and addresses in a report, each always by the same made-up name."""

import ipaddress
import re
from collections.abc import Iterable
from itertools import count

# HTCondor's own accounts and pseudo-domains say something about a fault, and nothing about a site.
_IS_KEPT = re.compile(
    "root|condor|condor_pool|nobody|unauthenticated|unmapped|anonymous|gsi|ssl|localhost|localdomain|family|child"
    "|parent|matchsession|submit-side|execute-side|none|null|true|false|undefined|unknown|unmappeduser"
).fullmatch
# Names that are also words of HTCondor's messages are replaced only where a name stands.
_IS_WORD = re.compile(
    "submit|execute|head|manager|master|collector|negotiator|schedd|startd|starter|shadow|central|host|machine|node"
    "|server|client|local|pool|worker|user|owner|admin|test|jobs?|daemon|login|main|slot|cluster|access|data|home"
    "|logs?|group|all|any|the|for|and|from|with|run|file|not|[a-z]{1,2}"
).fullmatch
_BEFORE_A_NAME = re.compile(
    r"(?:@|alias=|/home/|/Users/|\\Users\\|\b(?:on|of|for|user|owner|Machine|machine is) \"?|= ?\"?|^\s*(?:\d+ )?)$"
)
_AFTER_A_NAME = re.compile(r"[@/]|: |[\"),.:]*(?: *$|  | [<(]| [RSDTZ] |, | in \d| and )", re.MULTILINE)

_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_NAME = r"[A-Za-z_][\w.-]{0,62}\w|[A-Za-z]"
_ENDINGS = "org|com|net|edu|gov|mil|int|info|biz|cloud|local|localdomain|internal|lan|intranet|cluster|corp|private"
_FILE_ENDINGS = "so|sh|py|pl|ad|cc|gz|xz|bz|md|rs|rb|db|js|ps|ko|gc|id"
_DOMAIN_NAME = re.compile(
    rf"(?:(?<![\w.%-])|(?<=\*\.)|(?<=%3[dD]))(?:{_LABEL}\.)+"
    rf"(?i:{_ENDINGS}|example|test|(?!(?:{_FILE_ENDINGS})\b)[a-z]{{2}})(?![\w-]|\.\w)"
)
_HOSTS = re.compile(
    rf"(?:\w@|alias=|CCBID=|machine (?:is )?\"|\" on \"|exec_starter\( |Machine ==? \"|(?:_HOST|_DOMAIN|HOSTNAME) = "
    rf"|alias%3[dD]|PrivNet=|GlobalJobId = \"|NTDomain = \""
    rf"|(?:access point|startd on|collector|CCB server|address of|[Hh]ost(?:name)?:?|\"<) (?=[a-z]+(?:\d|[.-]\w)))"
    rf"(?=({_LABEL}(?:\.{_LABEL})*)(?![\w@-]))"
)
_USERS = re.compile(
    rf"(?<![\w.@-])({_NAME})(?=(?:\+[\w.-]{{1,64}})?@[A-Za-z*])"
    rf"|(?:/home\d{{0,2}}/|/[Uu]sers/|\\Users\\|\b(?:as user|for user|owner is|for owner:?) "
    rf"|\b(?:[Oo]wner|[Uu]ser|AcctGroupUser)(?:\"?: \"|=\"?| ==? \")|AccountingGroup = \""
    rf"|> for |Job \d+\.\d+ of |\(by user )({_NAME})"
)
# Settings, and one message, whose values are lists of bare names.
_HOST_LISTS = re.compile(
    r"(?:\b(?:(?:HOST)?(?:ALLOW|DENY)_\w+|FLOCK_\w+|\w+_(?:HOSTS?|DOMAIN|ADDRESS)|SCHEDD_NAME|PRIVATE_NETWORK_NAME) = "
    r"|identifiers used for this host: )((?:[\w.*@/:$()-]+[, ]{0,3}(?!\w+ size))+)"
)
_USER_LISTS = re.compile(r"\b(?:QUEUE_SUPER_USERS|SLOT\w*_USER|VALID_COD_USERS|CONDOR_ADMIN) = (.*)")
_LISTED = re.compile(r"(?<![^\s,])(?:\*\.)?([A-Za-z][\w.-]*)(?::\d+)?(?![^\s,])")
_NOT_A_USER = re.compile(r"(?:slot|vm|glidein|dedicated)[\d_]|[a-z]+\d+_\d+$", re.IGNORECASE)
_IPV4 = r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)"
_IPV4_NETWORK = r"(?<![\w.])(?:\d{1,3}\.){1,3}\*"
_IPV6 = r"(?<![\w:])(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{0,4}(?![\w:]|\.\d)"
_SINFUL_IPV6 = r"(?<=\[)(?:[0-9a-fA-F]{0,4}-){2,7}[0-9a-fA-F]{0,4}(?=\])"  # in addrs=, with - for :
_MAC = r"\b(?:[0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}\b"
_SUBJECT = r"(?:(?<=\bCN=)|(?<=[/,]O=)|(?<=[/,]OU=)|(?<=/DC=))[^/\"'\n,;|)]+"


class Anonymizer:
    """Replaces names in texts. Call `learn` on all of them first, so that a name found in one is replaced in all."""

    def __init__(self, users: Iterable[str], hosts: Iterable[str]) -> None:
        self._names: dict[str, str] = {}  # "user", "host" or "site", by lower-case name
        self._made: dict[tuple[str, str], str] = {}
        self._counters = {what: count(1) for what in ("user", "host", "site", "address", "person")}
        self._pattern: re.Pattern[str] | None = None
        for host in hosts:
            self._add_host(host)
        for user in users:
            name, _, domain = user.partition("@")
            self._add_user(name)
            self._add_host(domain)

    def learn(self, text: str) -> None:
        self._pattern = None
        for host in {*_HOSTS.findall(text), *_DOMAIN_NAME.findall(text)}:
            self._add_host(host)
        for names in set(_USERS.findall(text)):
            self._add_user("".join(names))
        for host in _LISTED.findall(" ".join(_HOST_LISTS.findall(text))):
            self._add_host(host)
        for user in _LISTED.findall(" ".join(_USER_LISTS.findall(text))):
            self._add_user(user)

    def apply(self, text: str) -> str:
        if self._pattern is None:
            names = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)"
            self._pattern = re.compile(
                rf"(?P<mac>{_MAC})|(?P<ip>{_IPV4}|{_IPV6}|{_SINFUL_IPV6})|(?P<person>{_SUBJECT})"
                rf"|(?P<network>{_IPV4_NETWORK})|(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%3[dD]))(?P<name>(?i:{names}))(?![A-Za-z0-9])"
            )
        return self._pattern.sub(self._replace, text)

    def host(self, name: str) -> str:
        if re.fullmatch(_IPV4, name):
            return self._address(name)
        short, _, domain = name.lower().partition(".")
        if self._names.get(name.lower()) == "site":
            return self._make("site", name.lower()) + ".example"
        made = short if _IS_KEPT(short) else self._make("host", short)
        if not domain:
            return made
        if _IS_KEPT(domain):
            return f"{made}.{domain}"
        return f"{made}.{self._make('site', domain)}.example"

    def _add_host(self, name: str) -> None:
        name = name.lower().strip(".")
        short, _, domain = name.partition(".")
        if not name or _IS_KEPT(name) or not re.search("[a-z]", name) or self._names.get(name) == "site":
            return
        if name.count(".") == 1 and _DOMAIN_NAME.fullmatch(name) and not re.search(r"\d", short):
            self._names[name] = "site"  # example.org: its first part is no machine
            return
        self._names[name] = "host"
        if not _IS_KEPT(short) and len(short) > 1 and not short.isdigit():
            self._names.setdefault(short, "host")
        if "." in domain:
            self._names[domain] = "site"

    def _add_user(self, name: str) -> None:
        """Remembers a user's name. For `group_a.alice` that is also `alice`."""
        names = {name.lower()}
        if name.startswith("group_"):
            names.add(name.lower().rpartition(".")[2])
        for each in names:
            if each and not _IS_KEPT(each) and not each.isdigit() and not _NOT_A_USER.match(each):
                self._names.setdefault(each, "user")

    def _replace(self, match: re.Match[str]) -> str:
        found = match[0]
        if match["mac"]:
            return "00:00:5e:00:53:00"
        if match["ip"]:
            return self._address(found)
        if match["network"]:
            return found if found.startswith("127.") else "198.18.*"
        if match["person"]:
            return self._make("person", found)
        name, text, start = found.lower(), match.string, match.start()
        if _IS_WORD(name):
            before = text[max(text.rfind("\n", 0, start) + 1, start - 24) : start]
            is_marked = before.endswith(("@", "alias=", "/home/")) or text[match.end() : match.end() + 1] == "@"
            is_placed = _BEFORE_A_NAME.search(before) and _AFTER_A_NAME.match(text, match.end())
            if found != name or not (is_marked or is_placed):
                return found
        if self._names.get(name) == "user":
            return self._make("user", name)
        return self.host(name)

    def _address(self, text: str) -> str:
        try:
            address = ipaddress.ip_address(text.replace("-", ":"))
        except ValueError:
            return text  # a time of day, or a version
        if address.is_loopback or address.is_unspecified or text.startswith("255."):
            return text
        number = int(self._make("address", str(address)).removeprefix("address"))
        made = str(ipaddress.ip_address("198.18.0.0" if address.version == 4 else "2001:db8:a::") + number)
        if "-" in text:
            return made.replace(":", "-")
        return made

    def _make(self, what: str, real: str) -> str:
        if (what, real) not in self._made:
            made = (f"{what}{number}" for number in self._counters[what])
            self._made[what, real] = next(name for name in made if name not in self._names)
        return self._made[what, real]
