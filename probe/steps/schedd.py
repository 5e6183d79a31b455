"""One schedd, as plans and steps use it: its queue, its tools, and our rights there."""

import re
from typing import TYPE_CHECKING, Dict, Iterable, List, NamedTuple, Optional, Sequence

from ..base.job_status import COMPLETED, HELD, TRANSFERRING
from ..base.names import without_domain
from ..base.refusal import Refusal
from ..condor import tools
from ..condor.ads import Row
from ..condor.installations import MasterInstallation
from ..condor.query import FACTORIES, QUEUE, ToolQuery, ask, has_factories, is_plain_name
from ..condor.schedds import is_own_schedd
from ..context import Context
from .asking import ANSWER, allowed, pool_option
from .job_sets import constraints_for

if TYPE_CHECKING:
    from ...sources.remote.jobs import ScheddArgs

DEADLINE = 120  # seconds
IS_UPLOADING = f"(JobStatus=={TRANSFERRING}||TransferringOutput=?=true)"
# The reason with which condortop holds a job that has finished and is saved: see model/rescue.py.
IS_RESCUED = f'(JobStatus=={HELD}&&regexp("^condortop: the job (exited|died|ended)",HoldReason)=?=true)'
# condor_transfer_data sets StageOutFinish.
HAS_SPOOLED_OUTPUT = (
    "((StageInFinish>0)=?=true&&(StageOutFinish>=EnteredCurrentStatus)=!=true"
    f"&&(JobStatus=={COMPLETED}||(NumJobCompletions>0)=?=true||{IS_RESCUED}))"
)


class ScheddRights(NamedTuple):
    identity: Optional[str]  # whom the schedd takes us for; None: it grants no WRITE right
    on_all_jobs: bool

    def why_denied(self, owner: str) -> Optional[str]:
        if self.identity is None:
            return "the schedd does not grant the WRITE right"
        if self.on_all_jobs or owner in (self.identity, without_domain(self.identity)):
            return None
        return f"{self.identity} is neither the job's owner nor a queue superuser"


class Schedd:
    def __init__(self, context: Context, args: "ScheddArgs") -> None:
        self.name, self.pool = args["schedd"], args["pool"]
        if not is_plain_name(self.name):
            raise Refusal(f"{self.name} is not a schedd's name")
        self.installation: MasterInstallation = context.installation()
        self._asked_as: Optional[str] = None  # the tools need no name for this machine's main schedd
        self.naming: List[str] = []  # the options that aim a tool at it
        if self.pool or not is_own_schedd(self.installation, self.name):
            self._asked_as = self.name
            self.naming = [*pool_option(self.pool), "-name", self.name]

    def run(self, tool: str, *arguments: str) -> tools.Result:
        if not re.match(r"condor_[a-z_]+\Z", tool):
            raise Refusal(f"{tool} is none of HTCondor's tools")
        return self.installation.run([tool, *self.naming, *arguments], DEADLINE)

    def matching(self, constraint: str, columns: Sequence[str] = (), deadline: float = DEADLINE) -> Dict[str, Row]:
        """Returns the columns of each job that matches, by job id."""
        query = ToolQuery(QUEUE, ["ClusterId", "ProcId", *columns], constraint, name=self._asked_as, pool=self.pool)
        return {f"{row[0]}.{row[1]}": row[2:] for row in ask(self.installation, query, deadline).rows()}

    def rows(self, jobs: Iterable[str], columns: Sequence[str] = (), condition: str = "true") -> Dict[str, Row]:
        """Returns the columns of those of the jobs that meet the condition, by job id."""
        found: Dict[str, Row] = {}
        for constraint in constraints_for(jobs):
            found.update(self.matching(f"{constraint}&&({condition})", columns))
        return found

    def factories(self, constraint: str, columns: Sequence[str] = ()) -> Dict[str, Row]:
        """Returns the columns of each job factory that matches, by cluster id."""
        if not has_factories(self.installation):
            return {}
        query = ToolQuery(FACTORIES, ["ClusterId", *columns], constraint, name=self._asked_as, pool=self.pool)
        return {str(row[0]): row[1:] for row in ask(self.installation, query, DEADLINE).rows()}

    def rights(self) -> ScheddRights:
        identity = allowed(self.installation, [*self.naming, "-type", "schedd"], "WRITE").get("WRITE")
        if identity is None:
            return ScheddRights(None, False)
        asked = ["condor_config_val", *self.naming, "-schedd", "QUEUE_SUPER_USERS", "QUEUE_ALL_USERS_TRUSTED"]
        result = self.installation.run(asked, ANSWER)
        words: List[str] = result.out.replace(",", " ").split()
        is_listed = identity in words or without_domain(identity) in words
        trusts_all = "true" in map(str.lower, words)
        # If it cannot be told, the schedd decides when it is asked to act.
        return ScheddRights(identity, is_listed or trusts_all or not result.ok)
