"""Masks the secrets in a configuration, which pass from one setting into those that refer to it."""

import re
from typing import Dict, Iterator, List, NamedTuple, Sequence, Set

from ..base.redaction import can_be_secret, is_secret_name, starred

_MACRO = re.compile(r"\$[A-Za-z_]*\(([^()$]*)")  # $(NAME:default), $ENV(NAME), $SUBSTR(NAME,1,6) and their kin
_END_OF_BUILT_NAME = re.compile(r"\)(\w+)\)")  # $($(SITE)_PASSWORD)
_NAME = re.compile(r"[A-Za-z_][\w.]*")
_REFERENCE = re.compile(r"\$\(([\w.]+)\)")


class SettingText(NamedTuple):
    name: str
    written: str
    value: str  # expanded
    is_default: bool = False


def mask_settings(settings: Sequence[SettingText]) -> List[SettingText]:
    """A secret setting is masked whole. In another's value, only what has come from a secret one is masked."""
    named: Dict[str, List[SettingText]] = {}
    for setting in settings:
        named.setdefault(_bare(setting.name), []).append(setting)
    secret = _secret_ones(settings, named)
    masked = {each: each._replace(written=starred(each.written), value=starred(each.value)) for each in secret}
    tainted = _tainted_ones(settings, named, secret)
    # A value is no shorter than those that went into it, so these are done first.
    for setting in sorted(tainted - secret, key=lambda each: len(each.value)):
        masked[setting] = setting._replace(value=_masked_value(setting, named, tainted, masked))
    return [masked.get(each, each) for each in settings]


def _bare(name: str) -> str:
    """Returns the name without a subsystem or a local name, since $(X) is STARTD.X to a startd."""
    return name.rpartition(".")[2].upper()


def _names_used(written: str) -> Iterator[str]:
    for arguments in _MACRO.findall(written) + _END_OF_BUILT_NAME.findall(written):
        yield from map(_bare, _NAME.findall(arguments.partition(":")[0]))


def _secret_ones(settings: Sequence[SettingText], named: Dict[str, List[SettingText]]) -> Set[SettingText]:
    """Returns the settings with a secret's name, and those that such a one is made of: DB_PASSWORD = $(OURS)."""
    waiting = [each for each in settings if is_secret_name(each.name.upper()) and can_be_secret(each.value)]
    secret: Set[SettingText] = set()
    while waiting:
        setting = waiting.pop()
        if setting in secret or not setting.written:
            continue
        secret.add(setting)
        if not _REFERENCE.sub("", setting.written).strip():
            parts = [part for name in _names_used(setting.written) for part in named.get(name, ())]
            waiting += [part for part in parts if not part.is_default and not part.value.startswith("/")]
    return secret


def _tainted_ones(
    settings: Sequence[SettingText], named: Dict[str, List[SettingText]], secret: Set[SettingText]
) -> Set[SettingText]:
    """Returns the secret settings and all that use them, through any number of others."""
    users: Dict[str, List[SettingText]] = {}
    for setting in settings:
        for name in _names_used(setting.written):
            users.setdefault(name, []).append(setting)
    waiting = list(secret)
    for name in users:
        if name not in named and is_secret_name(name):  # it comes from the environment, or has a default
            waiting += users[name]
    tainted: Set[SettingText] = set()
    while waiting:
        setting = waiting.pop()
        if setting not in tainted:
            tainted.add(setting)
            waiting += users.pop(_bare(setting.name), [])
    return tainted


def _masked_value(
    setting: SettingText,
    named: Dict[str, List[SettingText]],
    tainted: Set[SettingText],
    masked: Dict[SettingText, SettingText],
) -> str:
    """Expands it anew from masked parts, if expanding the real ones gives what HTCondor gave."""
    if setting.value == setting.written:  # nothing has been expanded
        return setting.value
    real = _REFERENCE.split(setting.written)  # literal texts, with a name between each two
    shown = list(real)
    for at in range(1, len(real), 2):
        fitting = [each for each in named.get(_bare(real[at]), ()) if each.value in setting.value]
        part = max(fitting, key=lambda each: (each in tainted, len(each.value)), default=SettingText("", "", ""))
        real[at] = shown[at] = part.value
        if part in tainted:
            shown[at] = masked[part].value if part in masked else starred(part.value)
    if "".join(real).strip() == setting.value:
        return "".join(shown).strip()
    return _between_literals(setting)


def _between_literals(setting: SettingText) -> str:
    """Keeps only what stands before the first macro and after the last."""
    before, after = setting.written.partition("$")[0], setting.written.rpartition(")")[2]
    start = len(before) if setting.value.startswith(before) else 0
    end = len(setting.value) - len(after) if setting.value[start:].endswith(after) else len(setting.value)
    return setting.value[:start] + starred(setting.value[start:end]) + setting.value[end:]
