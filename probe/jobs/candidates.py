"""The schedds that a job may be on, when `why` is given its id and perhaps a name."""

from typing import List, NamedTuple, Optional, Sequence

from ..base.refusal import Refusal
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, NoAnswer, ToolQuery, ask, is_plain_name
from ..condor.schedds import is_own_schedd, local_schedds, schedd_name

DEADLINE = 20
MOST_ASKED = 8


class Candidate(NamedTuple):
    """A schedd that may have the job."""

    installation: MasterInstallation  # the one whose tools ask this schedd
    name: str
    is_local: bool  # True if its logs are on this machine
    pool: Optional[str] = None
    listed_address: Optional[str] = None

    @property
    def address(self) -> Optional[str]:
        if self.is_local:
            for daemon in self.installation.runs("SCHEDD"):
                if schedd_name(self.installation, daemon.name) == self.name:
                    return self.installation.address(daemon.name)
        return self.listed_address

    @property
    def asked_as(self) -> Optional[str]:
        """The name to give the tools, or None for the schedd that they ask by default."""
        if self.is_local and is_own_schedd(self.installation, self.name):
            return None
        return self.name

    @property
    def asked_in_pool(self) -> Optional[str]:
        """The pool to give the tools. They need none for the schedd that they ask by default."""
        return self.pool if self.asked_as else None

    def query(self, source: str, columns: Sequence[str], job: str, limit: Optional[int] = None) -> ToolQuery:
        return ToolQuery(source, columns, name=self.asked_as, pool=self.asked_in_pool, job=job, limit=limit)

    def owns(self, global_id: object) -> bool:
        """True unless the job belongs to another schedd of this machine, which may share the history file.

        A job from before its schedd was renamed has the old name, and so counts as its own.
        """
        name = str(global_id).partition("#")[0]
        if name == self.name or not self.is_local:
            return True
        return name not in local_schedds(self.installation)


def candidates(
    installations: Sequence[MasterInstallation], name: Optional[str], pool: Optional[str]
) -> List[Candidate]:
    """Returns the schedds to ask.

    With a name, that is the one so called. Otherwise they are this machine's, or the pool's if this machine has none or
    `pool` is given.
    """
    local = [Candidate(each, schedd, True, pool) for each in installations for schedd in local_schedds(each)]
    if name:
        named = _called(name, local)
        if len(named) == 1:
            return named
    elif local and not pool:
        return [each for each in local if each.installation is local[0].installation]
    by_name = {each.name: each for each in local}
    listed = [by_name.get(each.name, each) for each in listed_schedds(installations[0], pool, name)]
    if name:
        named = _called(name, listed)
        if len(named) == 1:
            return named
        known = ", ".join(sorted({each.name for each in (*local, *listed)})[:MOST_ASKED]) or "none"
        cure = f"Those known here: {known}."
        if named:
            raise Refusal(f"several schedds are called {name}", cure)
        raise Refusal(f"no schedd is called {name}", cure)
    if not 0 < len(listed) <= MOST_ASKED:
        raise Refusal(f"the pool has {len(listed)} schedds", "Name the job's with --name.")
    return listed


def _called(name: str, schedds: Sequence[Candidate]) -> List[Candidate]:
    """Returns the schedds that the name may mean.

    `second@head` and `second` both mean `second@head.example.org`, unless another schedd has that very name.
    """
    exact = [each for each in schedds if each.name == name]
    if exact:
        return exact[:1]
    return [each for each in schedds if name.lower() in _short_names(each.name.lower())]


def _short_names(schedd: str) -> List[str]:
    own, at, host = schedd.rpartition("@")
    return [schedd, own, own + at + host.partition(".")[0]]


def listed_schedds(installation: MasterInstallation, pool: Optional[str], name: Optional[str]) -> List[Candidate]:
    """Returns the schedds that the collector lists. `name` is only for the message if it cannot be asked."""
    query = ToolQuery(COLLECTOR, ["Name", "MyAddress"], kind="Scheduler", pool=pool)
    try:
        rows = ask(installation, query, DEADLINE).rows()
    except NoAnswer as failure:
        what = f"the schedd {name}" if name else "the job's schedd"
        cure = "Name the job's submit host with --host."
        raise Refusal(f"the collector cannot be asked for {what}: {failure.why}", cure) from failure
    plain = [row for row in rows if is_plain_name(str(row[0]))]
    return [Candidate(installation, str(row[0]), False, pool, str(row[1])) for row in plain]
