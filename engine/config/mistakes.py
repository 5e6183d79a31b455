"""Puts what msgspec found wrong with a file in the words of TOML, with the nearest valid name."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import inspect

from ...model.problem import Problem
from .schema import file_with_thresholds

_WORDS = {
    "Expected `bool`": "must be true or false",
    "Expected `str`": "must be text in quotes",
    "Expected `str | null`": "must be text in quotes",
    "Expected `float`": "must be a number",
    "Expected `int`": "must be a whole number",
    "Expected `object`": "must be a table",
}


def nearest_hint(name: str, valid: Iterable[str]) -> str:
    """`Did you mean "x"?`, or the choices when none comes close."""
    from difflib import get_close_matches

    choices = sorted(valid)
    few = len(choices) <= 16
    close = get_close_matches(name.lower(), choices, n=1, cutoff=0.6 if few else 0)
    if close:
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(choices)}."


def mistake(file: str, key: str, why: str, cure: str = "") -> Problem:
    return Problem(f'{file}: "{key}" {why}', cure)


def explain(file: str, error: msgspec.ValidationError) -> Problem:
    what, _, path = str(error).partition(" - at `$")
    path = path.removeprefix(".").removesuffix("`")
    shape, description = _shape_at(path)
    key = re.sub(r"\[(\d+)\]", lambda index: f"[{int(index[1]) + 1}]", path).replace("[...]", ".*")
    named = what.partition("`")[2].removesuffix("`")
    if what.startswith("Object contains unknown"):
        return mistake(file, f"{key}.{named}".lstrip("."), "is not a known setting", _where_it_belongs(named, shape))
    if what.startswith("Object missing"):
        return mistake(file, f"{key}.{named}", "is missing")
    if what.startswith("Invalid enum value "):
        value = what.removeprefix("Invalid enum value ")[1:-1]
        return mistake(file, key, f'cannot be "{value}"', nearest_hint(value, _choices(shape)))
    if what.startswith("Expected `array`,"):
        holds_tables = isinstance(getattr(shape, "item_type", None), inspect.StructType)
        return mistake(
            file, key, f"must be a list of tables: [[{key}]]" if holds_tables else 'must be a list: ["a", "b"]'
        )
    if wrong_type := _WORDS.get(what.partition(", got")[0]):
        return mistake(file, key, wrong_type)
    if description:
        return mistake(file, key, f"must be {description}")
    if bound := re.search(r"([<>])= (\S+)", what):
        return mistake(file, key, f"must be at {'least' if bound[1] == '>' else 'most'} {float(bound[2]):g}")
    return mistake(file, key, f"is not valid ({what})")


def _fields(shape: inspect.Type) -> dict[str, inspect.Type]:
    return {each.encode_name: each.type for each in shape.fields} if isinstance(shape, inspect.StructType) else {}


def _shape_at(path: str) -> tuple[inspect.Type, str]:
    """Returns the type that is expected at that path, and its description."""
    shape, description = inspect.type_info(file_with_thresholds()), ""
    for step in re.findall(r"\[[^]]*\]|[^.[]+", path):
        if isinstance(shape, inspect.VarTupleType):
            shape = shape.item_type
        elif isinstance(shape, inspect.DictType):
            shape = shape.value_type
        else:
            shape = _fields(shape)[step]
        if isinstance(shape, inspect.UnionType):
            shape = shape.types[0]  # TOML has no null
        description = ""
        if isinstance(shape, inspect.Metadata):
            description = msgspec.structs.asdict(shape)["extra_json_schema"]["description"]
            shape = shape.type
    return shape, description


def _choices(shape: inspect.Type) -> list[str]:
    if isinstance(shape, inspect.EnumType):
        return [each.value for each in shape.cls]
    return [str(each) for each in shape.values] if isinstance(shape, inspect.LiteralType) else []


def _where_it_belongs(key: str, table: inspect.Type) -> str:
    top = _fields(inspect.type_info(file_with_thresholds()))
    if key in top:
        return "It belongs at the top of the file, before any [table]."
    for name, section in top.items():
        if key in _fields(section):
            return f"It belongs under [{name}]."
    return nearest_hint(key, _fields(table))
