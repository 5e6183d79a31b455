"""The configuration's theme, keys and columns: names that only the screen can check."""

from collections.abc import Iterable
from typing import Any, cast

from textual.keys import Keys, key_to_character

from ..engine.config.settings import Config
from ..themes.palettes import PALETTES
from ..widgets.base.ad_table import AdTable, is_expression_column
from ..widgets.base.pane import Stack
from ..widgets.base.table import Table
from .keymap import declared_bindings
from .main_screen import MainScreen

_MODIFIERS = ("ctrl", "alt", "shift", "meta", "super")


def apply_preferences(config: Config, screen: MainScreen) -> None:
    """Applies them to the screen. For an unknown name it raises Problem, with the nearest valid one."""
    if config.theme is not None:
        config.check_name("theme", config.theme, PALETTES, "theme")
    ids = {*screen.commands, *(binding.id or "" for binding in declared_bindings())}
    for name, keys in config.keys.items():
        config.check_name(f"keys.{name}", name, sorted(ids), "key binding")
        for key in keys.split(","):
            _check_key(config, name, key.strip())
    tables = tables_of(screen) if config.columns else {}
    for name, columns in config.columns.items():
        config.check_name(f"columns.{name}", name, tables, "table")
        takes_expressions = isinstance(tables[name], AdTable)
        for column in columns:
            if takes_expressions and is_expression_column(column):
                continue
            config.check_name(f"columns.{name}", column, (each.name for each in tables[name].all_columns), "column")
        tables[name].choose_columns(columns)


def tables_of(screen: MainScreen) -> "dict[str, Table[Any]]":
    panes = screen.controller.panes
    views = [panes.slots, panes.processes, panes.findings, *(view.content().widget for view in panes.views.values())]
    parts = [part for view in views for part in (view.parts if isinstance(view, Stack) else [view])]
    tables = [cast("Table[Any]", part) for part in parts if isinstance(part, Table)]
    return {table.id or "": table for table in tables if table.all_columns}  # the map has no columns


def _check_key(config: Config, name: str, key: str) -> None:
    *modifiers, base = key.split("+") if len(key) > 1 else [key]
    for modifier in modifiers:
        config.check_name(f"keys.{name}", modifier, _MODIFIERS, "modifier")
    if not key_to_character(base):
        named: Iterable[str] = (each.value for each in Keys if "+" not in each.value)
        config.check_name(f"keys.{name}", base, named, "key")
