import shutil
import sys
from contextlib import closing

import pytest

from support.ssh import Site

collect_ignore_glob = ["*"] if sys.platform == "win32" else []


@pytest.fixture(params=["builtin", "system"])
def site(request, tmp_path):
    if request.param == "system" and not shutil.which("ssh"):
        pytest.skip("needs OpenSSH's client")
    with closing(Site(tmp_path, request.param)) as site:
        yield site


@pytest.fixture
def builtin_site(tmp_path):
    with closing(Site(tmp_path, "builtin")) as site:
        yield site
