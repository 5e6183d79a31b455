"""The configuration's theme, keys and columns: names that only the screen can check."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator
from typing import Any, cast

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import Keys, key_to_character

from .. import widgets
from ..engine.config.settings import Config
from ..model.problem import Problem
from ..themes.palettes import PALETTES
from ..widgets.base.key_bar import key_name
from ..widgets.base.table import Table
from .main_screen import MainScreen

_ON_MAIN_SCREEN = ("app.", "move.", "table.")
_MODIFIERS = ("ctrl", "alt", "shift", "meta", "super")


def declared_bindings(base: type[DOMNode] = DOMNode) -> Iterator[Binding]:
    """Of every widget, screen and dialog of ours that has been imported."""
    for subclass in base.__subclasses__():
        if subclass.__module__.startswith("condortop."):
            yield from (each for each in vars(subclass).get("BINDINGS", ()) if isinstance(each, Binding) and each.id)
        yield from declared_bindings(subclass)


def binding_ids(screen: MainScreen) -> set[str]:
    return {*screen.commands, *(binding.id or "" for binding in declared_bindings())}


def import_all_widgets() -> None:
    for module in pkgutil.walk_packages(widgets.__path__, widgets.__name__ + "."):
        importlib.import_module(module.name)


def apply_preferences(config: Config, screen: MainScreen) -> None:
    """Raises Problem, with the nearest valid name."""
    if config.theme is not None:
        config.check_name("theme", config.theme, PALETTES, "theme")
    if not config.keys.keys() <= binding_ids(screen):
        import_all_widgets()  # it may be a key of a dialog that has not been needed yet
    for name, keys in config.keys.items():
        config.check_name(f"keys.{name}", name, sorted(binding_ids(screen)), "key binding")
        for key in keys.split(","):
            _check_key(config, name, key.strip())
    _refuse_clashes(config, screen)
    panes = screen.controller.panes
    views = [panes.slots, panes.processes, panes.findings, *(view.widget for view in panes.views.values())]
    parts = [part for view in views for part in (view, *view._pending_children)]  # pyright: ignore[reportPrivateUsage]
    tables = {part.id or "": cast("Table[Any]", part) for part in parts if isinstance(part, Table)}
    for name, columns in config.columns.items():
        config.check_name(f"columns.{name}", name, tables, "table")
        for column in columns:
            config.check_name(f"columns.{name}", column, (each.name for each in tables[name].all_columns), "column")
        tables[name].choose_columns(columns)


def _refuse_clashes(config: Config, screen: MainScreen) -> None:
    """Among the keys that work at once in a table of the main screen. Only one of two would ever be obeyed."""
    defaults = {each.id or "": each.key for each in declared_bindings() if str(each.id).startswith(_ON_MAIN_SCREEN)}
    defaults.update({name: command.keys for name, command in screen.commands.items()})
    for name in sorted(config.keys.keys() & defaults.keys()):
        added = _keys_in(config.keys[name]) - _keys_in(defaults[name])
        for other, keys in defaults.items():
            if other != name and (shared := added & _keys_in(config.keys.get(other, keys))):
                file = config.origins.get(f"keys.{name}", "the configuration")
                why = f'{file}: "keys.{name}": {key_name(min(shared))} is also the key of "{other}"'
                raise Problem(why, "Give that one another key too.")


def _keys_in(keys: str) -> set[str]:
    return {each.key for each in Binding.make_bindings([Binding(keys, "")])} if keys else set()


def _check_key(config: Config, name: str, key: str) -> None:
    *modifiers, base = key.split("+") if len(key) > 1 else [key]
    for modifier in modifiers:
        config.check_name(f"keys.{name}", modifier, _MODIFIERS, "modifier")
    if not key_to_character(base):
        named: Iterable[str] = (each.value for each in Keys if "+" not in each.value)
        config.check_name(f"keys.{name}", base, named, "key")
