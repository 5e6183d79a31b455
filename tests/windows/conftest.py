import pytest

from support.windows import WindowsNode, why_unavailable


@pytest.fixture
def node(request, tmp_path):
    """A new node. Its job is a program, unless the test's parameter for this fixture is `bat`."""
    if why := why_unavailable():
        pytest.skip(why)
    node = WindowsNode(tmp_path)
    try:
        node.script("up", getattr(request, "param", "exe"))
        yield node
    finally:
        node.script("down")
