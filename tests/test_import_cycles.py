"""No module imports itself by way of others, also not late or for the type checker alone."""

from graphlib import TopologicalSorter

import grimp

from support.pool import ROOT


def test_the_modules_have_an_order():
    packages = [f"condortop.{each.parent.name}" for each in ROOT.glob("*/__init__.py")]
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 300
