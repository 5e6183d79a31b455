import os
import uuid
from pathlib import Path

import pytest

from support.pool import SUITES, Pool, why_unavailable

# These start first, so that no worker is left with one of them at the end.
LONGEST = ("actions_table", "queue", "actions_sites", "pool_findings", "machine_faults", "delivery", "ssh_faults")


def pytest_collection_modifyitems(items):
    longest = [Path(__file__).with_name(f"test_{name}.py") for name in LONGEST]
    items.sort(key=lambda item: longest.index(item.path) if item.path in longest else len(longest))
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.pool)


@pytest.fixture(scope="session")
def new_pool():
    """Makes pools, for a fixture that shares one between tests: `with new_pool() as pool`."""
    if why := why_unavailable():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    return lambda bind=(), **kind: Pool(f"ct{uuid.uuid4().hex[:6]}", bind, **kind)


@pytest.fixture
def pool(new_pool):
    with new_pool() as fresh:
        yield fresh


@pytest.fixture(scope="module", params=SUITES)
def version(request):
    """Runs a test on each version of HTCondor: `new_pool(version=version)`."""
    return request.param
