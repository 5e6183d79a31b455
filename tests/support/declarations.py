"""Every fact and call that sources/remote declares."""

import importlib
import pkgutil

from condortop.sources import remote
from condortop.sources.remote.protocol import Call, Fact


def _declared(kind):
    modules = [
        importlib.import_module(each.name) for each in pkgutil.iter_modules(remote.__path__, f"{remote.__name__}.")
    ]
    found = {id(value): value for module in modules for value in vars(module).values() if isinstance(value, kind)}
    by_name = {each.name: each for each in found.values()}
    assert len(by_name) == len(found), "a name is declared twice"
    return by_name


CALLS, FACTS = _declared(Call), _declared(Fact)
