import pytest

from support.windows import WindowsNode, why_unavailable


@pytest.fixture
def node(request, tmp_path):
    """A new node. The test's parameter for this fixture is its kind, as for `wine up`."""
    if why := why_unavailable():
        pytest.skip(why)
    node = WindowsNode(tmp_path)
    try:
        node.script("up", getattr(request, "param", "exe"))
        yield node
    finally:
        node.script("down")
