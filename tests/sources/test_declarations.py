"""The probe answers each declared call with the declared types, which pyright then holds it to."""

import importlib
import re
from typing import get_args

import pytest

from condortop.probe import server
from condortop.sources.remote.logs import LIST_FILES
from support.declarations import CALLS

HANDLERS = {
    f"{group}.{name}": handler
    for group, module in server._MODULES.items()
    for name, handler in importlib.import_module(module, "condortop.probe").CALLS.items()
}


def names_in(annotation):
    """The types that it is made of, however it is spelled."""
    text = annotation.__name__ if isinstance(annotation, type) and not get_args(annotation) else str(annotation)
    words = re.findall(r"\w+(?![\w.])", text.lower().replace("nonetype", "none").replace("optional", "none"))
    return set(words) - {"forwardref", "request", "union"}


def test_the_probe_has_the_declared_calls_and_no_others():
    assert sorted(HANDLERS) == sorted(CALLS.keys() - {LIST_FILES.name})


@pytest.mark.parametrize("name", HANDLERS)
def test_a_handler_takes_and_gives_what_is_declared(name):
    *_, request, result = HANDLERS[name].__annotations__.values()
    assert [names_in(request), names_in(result)] == [names_in(each) for each in get_args(CALLS[name].__orig_class__)]
