"""Masks secrets: HTCondor's own, and those that people put in settings, arguments, environments and URLs.

It is here because the probe masks what it writes on a node. The reader masks all that enters with the same code.
"""

import functools
import re
from bisect import bisect_right
from itertools import accumulate
from typing import Any, Dict, Iterator, List, NamedTuple, Pattern, Set, Tuple, cast

Span = Tuple[int, int]


class _SecretForm(NamedTuple):
    hints: Tuple[str, ...]  # lower case; text without any of them cannot match
    pattern: str  # the last group that matches is masked
    wraps: bool  # one long word, which a mail program may have cut in two
    lines: int  # how many it may span, from that of its hint


_WHOLE_LINES = 0  # for `lines`: it starts where the line does, and finds its own end


def _shape(hints: str, pattern: str, wraps: bool = False, lines: int = 2) -> _SecretForm:
    return _SecretForm(tuple(hints.split("|")), pattern, wraps, lines)


@functools.lru_cache(maxsize=None)
def _compiled(pattern: str) -> Pattern[str]:
    """Compiles a pattern at its first use: compiling them all at import would hold up the first screen."""
    return re.compile(pattern)


def _not_after(words: str) -> str:
    return "".join(f"(?<!{word})" for word in words.split())


_PRIVATE = r"capability|claimid(?:s|list)?|transferkey|_condor_priv\w{0,80}"
# Words and paths hold "pass" too, so with nothing to set it apart it counts in capitals or after a known owner.
_PASS = (
    r"pass(?:word|wd|phrase|code)|(?:[_-]|db|sql|user|admin|root|smtp|mail|ftp|ssh|key|store|proxy|ldap|pg)pass"
    rf"|(?=pass){_not_after('by com sur over under tres low high band multi')}(?-i:PASS)"
    r"|pwd(?<=\wpwd)(?<!oldpwd)|[_-]pw"
)
# These keys are public, or the settings name a key or its file.
_NO_SECRET_KEY = _not_after("public_key pub_key issuer_key gsi_daemon_key x509_user_key")
_USERS = (
    rf"{_PASS}|secrets?|token|credentials?|[_-]auth"
    rf"|(?:[_-]|api|access|secret|private|session|auth|license)key{_NO_SECRET_KEY}(?:_?id)?"
)
_ENDING = r"(?:_?\d{1,3}|_(?:value|string|data|base|base64|b64|hash|old|new|prod|dev|test))?"
_NAME = rf"(?:{_PRIVATE}|{_USERS}){_ENDING}"
_NAME_HINTS = "capability|claimid|key|_condor_priv|pass|pwd|_pw|-pw|secret|token|credential|_auth|-auth"
# ENCRYPT_SECRETS is a switch, and a GPU's Capability is its generation.
_NO_SECRET_VALUE = r"(?i)\s*(?:true|false|undefined|\d{1,2}\.\d)[;,]?\s*"
# Quotes as a mail program or a web page leaves them; a paste is masked before it is decoded.
_OTHER_QUOTE = "(?:[\u201c\u201d]|\udce2\udc80[\udc9c\udc9d]|&quot;)"
# HTCondor writes the argument `a b` as a' 'b, and a quote within one as four of them.
_WORD = r"""(?:\\[ \t]|[^\s"']|'(?:''|[ \t]){1,40}'|["'](?=\w))+"""
_VALUE = "(?:{})".format(
    "|".join(
        (
            rf"{_OTHER_QUOTE}((?:(?!{_OTHER_QUOTE}).)*)",
            r'\\"([^"\n]*)\\"',
            r"\\'([^'\n]*)\\'",
            r'""([^"\n]+)""',
            r"''([^'\n]+)''",
            r'"((?:[^"\\\n]|\\.)*)',
            r"'(?![ \t]+')((?:[^'\n]|'\\''|'')*)",
            r"\{([^}\n]*)",
            rf"(?!=)({_WORD})",
        )
    )
)
_GAP = r"(?: ?\r?\n[> ]{0,20}(?![> ]|\d+[/-]\d|\.\.\.)| {1,9})"
# A setting as a file or a tool has it, perhaps commented out or quoted in a mail.
_SETTING = rf"(?i)[ \t>#]{{0,40}}[\w.+]{{0,120}}?{_NAME}"
_ENCLOSED = r'(?:"(?:[^"\\\n]|\\.)*"|\{[^}\n]*\})[;,]?[ \t]*\r?(?:\n|\Z)'  # one string or list, which _VALUE reads
_SETTINGS_EQUALS = r"(?:[ \t]{1,60}=|=(?=[ \t]|\S*[ \t]*\\\r?\n))(?![=?!])[ \t]*(?![ \t])"
_REST_OF_LINE = r"(?:[^\n]*\\\r?\n)*[^\r\n]*"  # and the lines that backslashes join to it

_SHAPES = (
    # A claim id keeps its public part. Before 6.9 there is none: all that follows the address is secret.
    _shape(
        ">#|&gt;#",
        r"(?:>|&gt;)#(?:\d{1,20}#\d{1,20}#(?:\.\.\.|\*+|(\[[^\]\n]{0,999}\]?[0-9A-Za-z]*|[0-9A-Za-z]+))"
        r"|(\d{1,20}(?:#\d{1,20})?)(?![\d#]{0,40}#[.*]))",
        wraps=True,
    ),
    _shape("#[", r"#(\[[A-Za-z]{1,30}=[^\[\]\n]{0,999}\][0-9A-Fa-f]+)", wraps=True),  # one whose address was cut off
    _shape("#", r"#(?<=[0-9A-Fa-f]#)([0-9A-Fa-f]{16,})", wraps=True),  # a transfer key
    _shape("eyj", r"(eyJ[\w-]{8,}(?:\.[\w-]*){0,4})", wraps=True),
    _shape("_inherit", r"CONDOR_PRIVATE_INHERIT\s?=\s?([^\n\0]+)"),
    _shape("sessionkey:", r"SessionKey:\s?(\S+)"),
    _shape("keyprintf", r"KEYPRINTF: \[\d+\] (\w+)", wraps=True),
    _shape("private key-", r"-BEGIN [A-Z ]{0,20}PRIVATE KEY-+([^-]+)", lines=200),
    _shape(_NAME_HINTS, rf"(?i){_NAME}(?:=| {{1,30}}= ){_VALUE}"),
    # With a space beside the `=` it is a setting and no shell's variable, so its value is the rest of the line.
    _shape(_NAME_HINTS, rf"{_SETTING}{_SETTINGS_EQUALS}(?!{_ENCLOSED})({_REST_OF_LINE})", lines=_WHOLE_LINES),
    _shape(
        _NAME_HINTS,
        rf"{_SETTING}[ \t]{{0,60}}@=(\w+)[^\n]*\n((?:(?![ \t>]*@\1\b)[^\n]*(?:\n|\Z))*)",
        lines=_WHOLE_LINES,
    ),
    # Within a line, capitals tell a setting. In an ad on one line, the next attribute ends it.
    _shape(_NAME_HINTS, rf"""(?i:(?:{_USERS}){_ENDING})(?<=[A-Z\d]) = (?!["'])((?:(?!; \w+ = )[^\r\n])+)"""),
    _shape(_NAME_HINTS, rf"(?i)\$\([\w.]{{0,120}}?{_NAME}:([^)\n]+)"),  # the default in $(NAME:default)
    _shape(_NAME_HINTS, rf"(?i)(?<![^\s\"=])'[\w.-]{{0,120}}?{_NAME}=([^'\n]+)'"),  # quoted along with its name
    _shape("pwd", r"(?i);pwd=(?!/)([^;\s\"']+)"),  # in a connection string
    _shape(_NAME_HINTS, rf"""(?i){_NAME}\\?["'] ?: ?(?:\\?["']([^"'\\\n]*)|\[([^\]\n]*))"""),  # JSON
    _shape(_NAME_HINTS, rf'(?i){_NAME}"><s>([^<]*)'),  # XML
    _shape(_NAME_HINTS, rf"(?i)(?<![\w-])(?=-[\w-]{{2,40}}\s)[\w-]*?{_NAME}{_GAP}(?!-){_VALUE}"),  # an option
    _shape("bearer |authorization:", r"(?i)(?:authorization: ?(?:basic|token|bearer) |bearer (?=\S{16}))([\w.~+/=-]+)"),
    _shape("-key:|-token:", r"(?i)x-[\w-]{0,30}(?:key|token): ?([\w.~+/=-]+)"),
    # A password may hold `@` or `/`. A port before a path is none, nor is an image's tag before its digest.
    _shape(
        "://", r"://[^\s/:\[\"]{0,200}:(?!\d{0,5}[/?,\"])([^\s/@]{0,500}/[^\s@\"]{0,500}|[^\s/\"]{1,999})@(?!sha256:)"
    ),
    _shape("-u |--user ", r"(?<!\S)(?:-u|--user) [\"']?[\w.@-]+:([^\s\"']+)"),
    _shape(
        "sig=|signature=|authz=|key=|token=|credential=",
        r"(?i)[?&;](?:[\w-]{0,20}(?:signature|token|credential)|sig|authz|key)=([^\s&\"'<>]+)",
        wraps=True,
    ),
    _shape(
        "ghp_|gho_|ghs_|github_pat_|glpat-|hf_|xox|akia|sk-",
        r"\b(?:gh[pos]_|github_pat_|glpat-|hf_(?=[A-Za-z]{30})|xox[abp]-|AKIA|sk-(?=[\w-]{32}))([\w-]{16,})",
    ),
)

HINTS = {hint: [each for each in _SHAPES if hint in each.hints] for shape in _SHAPES for hint in shape.hints}
_WRAPPING_HINTS = {
    hint: [each for each in HINTS[hint] if each.wraps] for shape in _SHAPES if shape.wraps for hint in shape.hints
}
_ANY_HINT = "|".join(map(re.escape, HINTS))
_SHORT = 60  # up to here, one pattern finds a hint faster than a search for each
_SECRET_NAME = rf"(?i){_NAME}$"
_SECRET_ARGUMENT = rf"(?is)[\w.-]{{0,120}}?{_NAME}=(.+)"
_RECORD_START = r"\d{1,4}[/-]\d{1,2}[/ -]|\d{3} \(|\d{10}(?:\.\d+)? |\.\.\.|[A-Za-z_]\w{0,60} = "
# A line break, or two in a double-spaced text, with the next line's quoting, unless a new record starts there.
_NEW_LINE = r"\r?\n(?:[ \t]{0,9}>(?!#)){0,20}[ \t]{0,9}"
_BREAK = rf"(?:{_NEW_LINE}){{1,2}}(?=[^\s>]|>#)(?!{_RECORD_START})"


def redact(text: str) -> str:
    """Returns the text with its secrets starred out. Its lines and its UTF-8 length stay, so offsets hold."""
    if len(text) < _SHORT and "\n" not in text and not _compiled(_ANY_HINT).search(text.lower()):
        return text
    spans = list(_secrets(text, HINTS))
    if "\n" in text:
        spans += _wrapped_secrets(text)
    return _mask(text, spans) if spans else text


def starred(text: str) -> str:
    """Returns the text masked whole, but for its line ends."""
    return "".join(map(_star, text))


def is_secret_name(name: str) -> bool:
    """True if a setting, an attribute, a variable or an option of this name holds a secret."""
    return bool(_compiled(_NAME_HINTS).search(name.casefold()) and _compiled(_SECRET_NAME).search(name))


def can_be_secret(value: str) -> bool:
    """False for a value that is no secret whatever its name."""
    return not _compiled(_NO_SECRET_VALUE).fullmatch(value)


def redact_value(value: Any, secret: bool = False) -> Any:
    """Masks within nested lists and dicts, where a key or the argument before may be what marks a secret."""
    if isinstance(value, str):
        return starred(value) if secret and can_be_secret(value) else redact(value)
    if isinstance(value, dict):
        return {key: _redact_entry(key, each) for key, each in cast("Dict[Any, Any]", value).items()}
    if isinstance(value, (list, tuple)):
        items = cast("List[Any]", value)
        return [
            redact_value(each, secret or (at > 0 and _announces_secret(items[at - 1], each, len(items))))
            for at, each in enumerate(items)
        ]
    return value


def _redact_entry(key: object, value: Any) -> Any:
    if key == "argv" and isinstance(value, list):
        return redact_value([_redact_argument(each) for each in cast("List[Any]", value)])
    # A plain "token" is a word of our own protocols; a real one is caught by its shape.
    return redact_value(value, isinstance(key, str) and key != "token" and is_secret_name(key))


def _redact_argument(argument: Any) -> Any:
    """In a process's own arguments nothing is quoted: all of `--token=a b` after the `=` is the value."""
    if not isinstance(argument, str) or " " not in argument:
        return argument
    found = _compiled(_SECRET_ARGUMENT).match(argument)
    return _mask(argument, [found.span(1)]) if found else argument


def _announces_secret(before: object, item: object, count: int) -> bool:
    """True if `before` is an option, or the name in a pair, that makes `item` a secret."""
    if not isinstance(before, str) or not isinstance(item, str) or item.startswith("-"):
        return False
    if before in ("-u", "--user"):
        return ":" in item
    return (before.startswith("-") or (count == 2 and before.isidentifier())) and is_secret_name(before)


def _secrets(text: str, hints: Dict[str, List[_SecretForm]]) -> Iterator[Span]:
    """Patterns are slow, so each is tried only on the lines that hold one of its hints."""
    lower = text.encode("ascii", "replace").decode().lower()  # as long as the text, which `text.lower()` may not be
    tried: Set[Tuple[int, int]] = set()
    for hint in [each for each in hints if each in lower]:
        at = lower.find(hint)
        while at >= 0:
            start = lower.rfind("\n", 0, at) + 1
            go_on_at = _end_of_lines(text, at, 1)
            for shape in hints[hint]:
                if (id(shape), start) in tried:
                    continue
                tried.add((id(shape), start))
                for span in _spans(shape, text, start, at):
                    if can_be_secret(text[span[0] : span[1]]):
                        yield span
                    if shape.lines == _WHOLE_LINES:  # its further lines are masked, and need no second look
                        go_on_at = max(go_on_at, span[1])
            at = lower.find(hint, go_on_at)


def _spans(shape: _SecretForm, text: str, line: int, hint: int) -> List[Span]:
    pattern = _compiled(shape.pattern)
    if shape.lines == _WHOLE_LINES:
        matches = [pattern.match(text, line)]
    else:
        matches = list(pattern.finditer(text, line, _end_of_lines(text, hint, shape.lines)))
    return [match.span(match.lastindex) for match in matches if match and match.lastindex]


def _end_of_lines(text: str, at: int, count: int) -> int:
    for _ in range(count):
        at = text.find("\n", at) + 1 or len(text)
    return at


def _wrapped_secrets(text: str) -> List[Span]:
    """Looks again at the lines that may have been wrapped, joined, and maps what it finds back to the text."""
    stretches: List[Span] = []  # of the text; a newline stays only where it parts two groups of lines
    for each in _compiled(_BREAK).finditer(text):
        line = text.rfind("\n", 0, each.start()) + 1
        if text[each.start() - 1 : each.start()].strip():
            if stretches and stretches[-1][1] > line:
                line = stretches.pop()[0]
            stretches += (line, each.start()), (each.end(), _end_of_lines(text, each.end(), 1))
    joined = "".join(text[start:end] for start, end in stretches)
    starts = [0, *accumulate(end - start for start, end in stretches)]
    found: List[Span] = []
    for start, end in _secrets(joined, _WRAPPING_HINTS):
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        if last > first and joined[end : end + 1].isalpha():
            last -= 1  # it ran into an ordinary word of the next line
        for at in range(first, last + 1):
            shift = stretches[at][0] - starts[at]
            found.append((max(start, starts[at]) + shift, min(end, starts[at + 1]) + shift))
    return found


def _mask(text: str, spans: List[Span]) -> str:
    parts: List[str] = []
    done = 0
    for start, end in sorted(spans):
        start = max(start, done)
        if end > start:
            parts += text[done:start], starred(text[start:end])
            done = end
    return "".join(parts) + text[done:]


def _star(char: str) -> str:
    """Returns a mark as long in UTF-8 as the character that it hides."""
    if char in "\r\n":
        return char
    if char < "\x80" or "\udc80" <= char <= "\udcff":  # the second kind stands for one byte that is not UTF-8
        return "*"
    if char <= "\u07ff":
        return "·"
    if char <= "\uffff":
        return "•"
    return "𝄇"
