import uuid
from pathlib import Path

import pytest

from support.pool import SUITES, Pool, why_unavailable

# These start first, so that no worker is left with one of them at the end.
LONGEST = (
    "actions_table",
    "twins",
    "commands",
    "queue",
    "actions_sites",
    "pool_findings",
    "machine_faults",
    "delivery",
    "faults_on_25",
)


def pytest_collection_modifyitems(items):
    longest = [Path(__file__).with_name(f"test_{name}.py") for name in LONGEST]
    items.sort(key=lambda item: longest.index(item.path) if item.path in longest else len(longest))


@pytest.fixture(scope="session")
def new_pool():
    """Makes pools, for a fixture that shares one between tests: `with new_pool() as pool`."""
    if why := why_unavailable():
        pytest.skip(why)
    return lambda bind=(), **kind: Pool(f"ct{uuid.uuid4().hex[:6]}", bind, **kind)


@pytest.fixture(scope="class")
def class_pool(new_pool):
    """Outside a class, pytest makes one for each test."""
    with new_pool() as booted:
        yield booted


@pytest.fixture
def pool(class_pool):
    """The tests of a class share one, which `fault undo` tidies between them. Any other test has its own."""
    if class_pool.is_used:
        class_pool.fault("undo")
    class_pool.is_used = True
    return class_pool


@pytest.fixture(scope="module", params=SUITES)
def version(request):
    """Runs a test on each version of HTCondor: `new_pool(version=version)`."""
    return request.param
