import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def failures(tmp_path_factory):
    """Logs of the test pool on HTCondor 23.9 and 25.14, in folders 23 and 25, and an export of a node's journal.

    `dags` has the dagman.out of DAGs that were made to fail, and `jobs` the event logs of jobs, each named for how.
    At the end exec1's startd, the negotiator and exec2's master were switched off.
    """
    folder = tmp_path_factory.mktemp("failures")
    with tarfile.open(Path(__file__).with_name("failures.tar.xz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder
