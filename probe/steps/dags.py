"""Submits a failed DAG again, so that it goes on from its rescue file.

The DAG's folder, files and environment are its owner's, and a submit file can run commands. So they are read and run
only as the owner, with nothing of our own environment.
"""

import os
import re
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Tuple

from ..base.owner import UserAccount, account_named, current_account, open_regular, run_as
from ..base.refusal import Refusal
from ..base.universes import SCHEDULER_UNIVERSE
from ..condor import tools
from ..condor.ads import LONGEST_TEXT, Ad, quote
from ..condor.installations import is_site_account
from ..condor.query import HISTORY, ToolQuery, ask
from ..condor.schedds import local_schedds
from ..context import Context, Request
from .schedd import DEADLINE, Schedd
from .session import DONE, FAILED, Result, Work
from .target import TargetChanged

if TYPE_CHECKING:
    from ...sources.remote import dags as wire

_LONG_TEXTS = ("Arguments", "Environment")
_PART = LONGEST_TEXT // 2
_PARTS = 32
_COLUMNS = (
    *("ClusterId", "ProcId", "Owner", "Iwd", "UserLog", "JobUniverse", "DAGManJobId", "ExitCode"),
    *("DAG_NodesTotal", "DAG_NodesDone"),
)
_MOST_READ = 1 << 18
_WORD = re.compile(r"(?:[^\s']|'(?:[^']|'')*')+")
_QUOTED = re.compile(r"'((?:[^']|'')*)'")
_IGNORES_RESCUE = re.compile(r"(?im)^\s*arguments\s*=.*(-AutoRescue 0|-DoRescueFrom [1-9])")
# The folder is entered after the change of user. It and the command are arguments, and never part of the script.
_IN_FOLDER = ("/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "sh")


class _Resubmission(NamedTuple):
    schedd: Schedd
    owner: UserAccount
    environment: Dict[str, str]
    dag: "wire.FailedDag"


def words_of(text: str) -> List[str]:
    """Splits a job's Arguments or Environment. Single quotes keep blanks, and two in a row stand for one."""
    return [_QUOTED.sub(lambda found: found.group(1).replace("''", "'"), word) for word in _WORD.findall(text)]


def _parts_of(name: str) -> List[str]:
    return [f"substr({name},{_PART * index},{_PART})" for index in range(_PARTS)]


def _from_history(schedd: Schedd, job: Optional[str], constraint: Optional[str] = None) -> Optional[Ad]:
    """Returns the newest job that matches. Long texts are asked for in parts, since a reply's text is cut short."""
    columns = [*_COLUMNS, *(part for name in _LONG_TEXTS for part in _parts_of(name))]
    query = ToolQuery(HISTORY, columns, constraint, name=schedd.name, job=job, limit=1)
    for ad in ask(schedd.installation, query, DEADLINE).ads():
        if any(ad.get(_parts_of(name)[-1]) for name in _LONG_TEXTS):
            raise Refusal("Its arguments or its environment are too long to be read whole", "Submit it by hand.")
        return {**ad, **{name: "".join(ad.get(part, "") for part in _parts_of(name)) for name in _LONG_TEXTS}}
    return None


def owner_of(ad: Ad) -> UserAccount:
    """Returns the account to act as. Only Owner tells it, since the schedd does not let a user change that."""
    name = str(ad.get("Owner"))
    owner, ours = account_named(name), current_account()
    if owner is None:
        raise Refusal(f"Its owner {name} has no account on this machine")
    if is_site_account(owner.uid):
        raise Refusal(f"Its owner is {name}, with whose rights condortop submits nothing")
    if ours.uid not in (0, owner.uid):
        raise Refusal(f"Only {name} or root can submit it", "Run condortop as root, or with --sudo.")
    return owner


def _dag_files(ad: Ad) -> List[str]:
    words = words_of(ad["Arguments"])
    return [words[at + 1] for at, word in enumerate(words[:-1]) if word.lower() == "-dag"]


def _last_run(schedd: Schedd, job: str) -> Ad:
    """Returns the ad of the last DAGMan that ran this job's DAG, which must have failed.

    A rescue file stays after the DAG has been submitted again, and would then run finished nodes once more.
    """
    ad = _from_history(schedd, job)
    if ad is None:
        raise Refusal(f"Job {job} is not in the history: it has not ended yet, or ended too long ago")
    if not _is_dagman(ad):
        raise Refusal(f"Job {job} is not a DAGMan")
    tests = [f"{name} =?= {quote(str(ad.get(name)))}" for name in ("Owner", "UserLog")]
    same = " && ".join([f"JobUniverse == {SCHEDULER_UNIVERSE}", *tests])
    queued = schedd.matching(same)
    if queued:
        raise Refusal(f"It has been submitted again, and is in the queue as job {min(queued)}")
    last = _from_history(schedd, None, same) or ad
    if not _is_dagman(last) or last.get("ExitCode") == 0:
        raise Refusal(f"Its last run, job {_id_of(last)}, has not failed")
    if last.get("DAGManJobId"):
        raise Refusal(f"It is a node of DAG {last['DAGManJobId']}.0", "Submit that DAG, which runs this one.")
    return last


def _is_dagman(ad: Ad) -> bool:
    if ad.get("JobUniverse") != SCHEDULER_UNIVERSE or not ad.get("UserLog"):
        return False
    return bool(_dag_files(ad)) and os.path.isabs(str(ad.get("Iwd")))


def _id_of(ad: Ad) -> str:
    return f"{ad['ClusterId']}.{ad['ProcId']}"


def files_of(owner: UserAccount, folder: str, dag_files: List[str]) -> Tuple[str, str]:
    """Returns the paths of the submit file and of the newest rescue file, as the owner finds them."""
    first = os.path.join(folder, dag_files[0])
    submit_file = first + ".condor.sub"
    stem = first + ("_multi" if len(dag_files) > 1 else "")
    is_rescue_file = re.compile(re.escape(os.path.basename(stem)) + r"\.rescue[0-9]{3}").fullmatch

    def newest_rescue_file() -> str:
        with open(open_regular(submit_file), "rb") as file:
            if _IGNORES_RESCUE.search(file.read(_MOST_READ).decode(errors="replace")):
                raise Refusal(f"{submit_file} tells DAGMan not to use the newest rescue file", "Submit it by hand.")
        names = list(filter(is_rescue_file, os.listdir(os.path.dirname(stem))))
        if not names:
            raise Refusal(f"{first} has no rescue file, so all of its nodes would run again", "Submit it by hand.")
        return os.path.join(os.path.dirname(stem), max(names))

    try:
        return submit_file, run_as(owner, newest_rescue_file)
    except OSError as error:
        raise Refusal(f"{owner.name} cannot read {error.filename}: {error.strerror}") from None


def _prepare(context: Context, args: "wire.DagArgs") -> _Resubmission:
    schedd = Schedd(context, {"schedd": args["schedd"], "pool": None})
    if not schedd.installation.trusted:  # its history could name any owner, and its tools be any program
        raise Refusal(f"This HTCondor belongs to {schedd.installation.owner.name}, who must submit the DAG")
    if schedd.name not in local_schedds(schedd.installation):
        raise Refusal(f"The schedd {schedd.name} does not run on this machine")
    ad = _last_run(schedd, args["job"])
    owner, folder = owner_of(ad), ad["Iwd"]
    submit_file, rescue_file = files_of(owner, folder, _dag_files(ad))
    dag: "wire.FailedDag" = {
        "job": _id_of(ad),
        "owner": owner.name,
        "folder": folder,
        "submit_file": submit_file,
        "rescue_file": rescue_file,
        "nodes": _count(ad, "DAG_NodesTotal"),
        "nodes_done": _count(ad, "DAG_NodesDone"),
    }
    variables = (word.partition("=") for word in words_of(ad["Environment"]))
    return _Resubmission(schedd, owner, {name: value for name, _, value in variables if name}, dag)


def _count(ad: Ad, name: str) -> Optional[int]:
    value = ad.get(name)
    return value if isinstance(value, int) else None


def look_up(context: Context, request: "Request[wire.DagArgs]") -> "wire.DagReply":
    return {"dag": _prepare(context, request.args).dag, "read_only": context.read_only}


def run_in_folder(owner: UserAccount, folder: str, environment: Dict[str, str], argv: List[str]) -> tools.Result:
    """Runs the command as the owner, in the owner's folder, with the environment of the DAG's last run."""
    return tools.run([*_IN_FOLDER, folder, *argv], DEADLINE, {"PATH": os.defpath, **environment}, owner)


def resubmit(work: Work, order: "wire.ResubmitOrder") -> Result:
    schedd, owner, environment, dag = _prepare(work.context, order)
    if dag != order["dag"]:
        raise TargetChanged("The DAG's files have changed since the plan was made")
    program = schedd.installation.find("condor_submit")
    if program is None:
        raise Refusal("condor_submit was not found")
    # The submit file of the last run keeps its options, which condor_submit_dag would write anew.
    argv = [program, *schedd.naming, "-terse", "-file", dag["submit_file"]]
    result = run_in_folder(owner, dag["folder"], environment, argv)
    submitted = re.search(r"(?m)^([0-9]+\.[0-9]+) - ", result.out)
    if not (result.ok and submitted):
        return FAILED, f"condor_submit failed: {result.why}"
    return DONE, f"The DAG is in the queue again, as job {submitted.group(1)} of {owner.name}."
