"""Which keys each binding has, once the user's own choices are laid over the defaults."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping

from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from .. import widgets
from ..engine.config.settings import Config
from ..model.problem import Problem
from ..widgets.base.key_bar import UNBOUND, key_name
from . import features
from .feature import Command

_EVERYWHERE = ("app.", "move.", "table.")  # with the commands, these work at once in a table of the main screen


def declared_bindings(base: type[DOMNode] = DOMNode, with_dialogs: bool = True) -> Iterator[Binding]:
    """Yields the bindings of every widget, screen and dialog of ours that has been imported."""
    for subclass in base.__subclasses__():
        if subclass is Screen and not with_dialogs:
            continue
        if subclass.__module__.startswith("condortop."):
            yield from (each for each in vars(subclass).get("BINDINGS", ()) if isinstance(each, Binding) and each.id)
        yield from declared_bindings(subclass, with_dialogs)


def import_all_widgets() -> None:
    for package in (widgets, features):
        for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            importlib.import_module(module.name)


def chosen_keys(config: Config, commands: Mapping[str, Command]) -> dict[str, str]:
    """The keys that differ from the defaults, by binding id.

    Where the user's key is another binding's default, the user's wins, so a new default never spoils an old file.
    """
    import_all_widgets()
    defaults = {each.id or "": each.key for each in declared_bindings(with_dialogs=False)}
    defaults.update({name: command.keys for name, command in commands.items()})
    chosen = dict(config.keys)
    takers: dict[str, str] = {}
    for name in sorted(each for each in config.keys if each in commands or each.startswith(_EVERYWHERE)):
        for key in _keys_in(config.keys[name]):
            if key not in _keys_in(defaults.get(name, "")):
                takers.setdefault(key, name)
    for name, keys in defaults.items():
        if name not in config.keys:
            if any(key in takers for key in _keys_in(keys)):
                chosen[name] = ",".join(key for key in _keys_in(keys) if key not in takers) or UNBOUND
        elif name in commands or name.startswith(_EVERYWHERE):
            _refuse_clash(config, name, takers)
    return chosen


def _refuse_clash(config: Config, name: str, takers: Mapping[str, str]) -> None:
    """Raises Problem if the user gave one key to two bindings, since only one of them would ever be obeyed."""
    for key in _keys_in(config.keys[name]):
        if takers.get(key, name) != name:
            file = config.origins.get(f"keys.{name}", "the configuration")
            why = f'{file}: "keys.{name}": {key_name(key)} is also the key of "{takers[key]}"'
            raise Problem(why, "Give one of them another key.")


def _keys_in(keys: str) -> list[str]:
    if not keys:
        return []
    return [each.key for each in Binding.make_bindings([Binding(keys, "")])]
