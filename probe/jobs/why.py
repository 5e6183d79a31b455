"""What one job's story needs from a machine: its ad, its lines of the logs, and policy expressions."""

import contextlib
import os
import re
from typing import TYPE_CHECKING, Any, Dict, Iterable, List, Optional

from ..base.job_status import IDLE, IN_A_RUN
from ..base.names import host_of
from ..base.owner import UserAccount, account_named, current_account
from ..base.universes import SCHEDULER_UNIVERSE
from ..condor.ads import on_machines
from ..condor.installations import MasterInstallation
from ..condor.query import COLLECTOR, EPOCHS, FACTORIES, HISTORY, QUEUE, ToolQuery, ask
from ..condor.schedds import local_schedds
from ..context import Context, Json, Refusal, Request
from ..logs.fetch import NoSuchLog
from ..logs.files import Log, close_all
from ..logs.finder import Finder
from ..queue.analysis import analyse_one
from .candidates import Candidate, candidates
from .event_logs import dagman_out_beside
from .excerpt_reply import ExcerptCollector
from .excerpts import DagLines, Events, LinePicker, Mentions, SlotStretches, StarterStretches
from .surroundings import node_jobs, transfer_queue

if TYPE_CHECKING:
    from ...sources.remote.queue import Analysis, NodeJob, TransferQueue
    from ...sources.remote.why import (
        Excerpts,
        FetchedSideArgs,
        JobArgs,
        ListedArgs,
        NodeEndArgs,
        NodeEndReply,
        SettingArgs,
        SettingValue,
        SubmitSide,
        SubmitSideArgs,
    )

DEADLINE = 20
_MOST_SLOTS = 16
_ATTRIBUTES = (
    "ClusterId,ProcId,Owner,OsUser,JobStatus,EnteredCurrentStatus,QDate,Iwd,UserLog,DAGManNodesLog,NumJobStarts,"
    "RemoteHost,LastRemoteHost,HoldReason,HoldReasonCode,HoldReasonSubCode,RemoveReason,LastRejMatchReason,"
    "ExitCode,ExitSignal,ExitBySignal,JobUniverse,NumShadowStarts,DAGManJobId,Err,GlobalJobId,JobCurrentStartDate,"
    "JobCurrentStartExecutingDate,TransferQueued,TransferringInput,TransferringOutput,TransferInStarted,"
    "TransferOutStarted"
)
_OF_AN_EPOCH = (
    "QDate,NumShadowStarts,JobCurrentStartDate,EpochWriteDate,RemoteHost,VacateReason,VacateReasonCode,HoldReason,"
    "HoldReasonCode,RemoveReason,ExitCode,ExitBySignal,GlobalJobId"
)
_OF_A_FACTORY = (
    "JobMaterializeNextProcId,TotalSubmitProcs,JobMaterializeLimit,JobMaterializeMaxIdle,JobMaterializePaused,"
    "JobFactoryPaused,JobMaterializePauseReason"
)
_MOST_EPOCHS = 1000
_STDERR_BYTES = 2000
_POLICIES = ("PeriodicVacate", "PeriodicHold", "OnExitHold", "OnExitRemove")
_JOB = re.compile(r"\d{1,10}\.\d{1,10}")
_NAME = re.compile(r"\w[\w.@-]{0,254}")
_POOL = re.compile(r"[^-\s]\S*")


def _checked(pattern: Any, value: Any) -> str:
    if not pattern.fullmatch(str(value)):
        raise Refusal(f"{value!r} is not a name that HTCondor would use")
    return str(value)


def submit_side(context: Context, request: "Request[SubmitSideArgs]") -> "SubmitSide":
    """Returns the ad of `job`, from whichever schedd has it or from `schedd`, and what the logs here say of it."""
    job, answer = _checked(_JOB, request.args["job"]), ExcerptCollector()
    installations = _installations(context)
    asked = candidates(installations, request.args.get("schedd"), request.args.get("pool"))
    ads = [_find_ad(each, job, answer, len(asked) > 1) for each in asked]
    factories: List[Optional[Json]] = [None] * len(asked)
    if not any(ads) and not answer.has_missed("the queue"):  # a factory may be yet to make the job
        factories = [_factory(each, job) for each in asked]
    having = [0]
    if len(asked) != 1:
        having = [at for at in range(len(asked)) if ads[at] or factories[at]]
    if len(having) > 1:
        return {**answer.excerpts(), "ad": {}, "namesakes": [asked[at].name for at in having]}
    if not having:  # the logs may still tell
        local = [each.installation for each in asked if each.is_local]
        logs = _read_submit_logs(local[0], job, {}, answer) if local else []
        return {**answer.excerpts(logs), "ad": {}, "schedd": None, "needs_name": True}
    schedd, ad = asked[having[0]], ads[having[0]]
    nodes, transfers = _nodes(schedd, job, ad, answer), _transfers(schedd, ad, answer)
    epochs, waiting = _epochs(schedd, job, ad), _waiting(schedd, _idle_one(job, ad, nodes), answer)
    logs = []
    if schedd.is_local:
        logs = _read_submit_logs(schedd.installation, job, ad, answer)
    else:
        cure = "Add --host {}.".format(host_of(schedd.name))
        answer.blind.append(("the job's event log and the ShadowLog", f"they are on {schedd.name}", cure))
    local_names = [name for each in installations for name in local_schedds(each)]
    return {
        **answer.excerpts(logs),
        "ad": ad,
        "schedd": schedd.name,
        "needs_name": len(asked) > 1 or any(name != schedd.name for name in local_names),
        "address": schedd.address,
        "waiting": waiting,
        "transfers": transfers,
        "nodes": nodes,
        "epochs": epochs,
        "factory": factories[having[0]],
    }


def _nodes(schedd: Candidate, job: str, ad: Json, answer: ExcerptCollector) -> Optional[List["NodeJob"]]:
    if ad.get("jobuniverse") != SCHEDULER_UNIVERSE or ad.get("jobstatus") not in IN_A_RUN:
        return None
    try:
        return node_jobs(schedd, job)
    except Refusal as refusal:
        answer.miss("the jobs of its nodes", refusal)
        return None


def _transfers(schedd: Candidate, ad: Json, answer: ExcerptCollector) -> Optional["TransferQueue"]:
    if ad.get("transferqueued") is not True or ad.get("jobstatus") not in IN_A_RUN:
        return None
    try:
        return transfer_queue(schedd, is_input=ad.get("transferringoutput") is not True)
    except Refusal as refusal:
        answer.miss("the transfer queue", refusal)
        return None


def _idle_one(job: str, ad: Json, nodes: Optional[List["NodeJob"]]) -> Optional[str]:
    """Returns the job if it is idle, or else the one among its nodes' jobs that has been idle longest."""
    if ad.get("jobstatus") == IDLE:
        return job
    idle = [(each["entered"], each["job"]) for each in nodes or [] if each["status"] == IDLE]
    return min(idle)[1] if idle else None


def _waiting(schedd: Candidate, job: Optional[str], answer: ExcerptCollector) -> Optional["Analysis"]:
    if job is None:
        return None
    try:
        return analyse_one(schedd.installation, job, schedd.asked_as, schedd.asked_in_pool)
    except Refusal as refusal:
        answer.miss("why it is idle", refusal)
        return None


def _read_submit_logs(installation: MasterInstallation, job: str, ad: Json, answer: ExcerptCollector) -> List[Log]:
    """Adds the job's lines of this machine's logs to `answer`, and returns those logs.

    Every schedd's log is read, since they alone tell whose shadow wrote a line of the ShadowLog.
    """
    logs = Finder().find([installation])
    if len(local_schedds(installation)) == 1:
        logs = [log._replace(schedd=None) for log in logs]
    for log in _event_logs(installation, ad, logs, answer):
        answer.read(log, Events(job), must_exist=True)
        if answer.logs:
            break  # the others would repeat it
    for log in _dagman_out(installation, ad):
        answer.read(log, DagLines(), must_exist=True)
    mentions = Mentions(job)
    for kind in ("SHADOW", "SCHEDD"):
        for log in logs:
            if log.kind == kind:
                answer.read(log, mentions)
    for log in logs:
        if log.kind == "NEGOTIATOR":
            answer.read(log, Mentions(job, mentions.places))
    return logs


def _epochs(schedd: Candidate, job: str, ad: Json) -> List[Json]:
    """Returns the ad of each of the job's runs. Older versions and some sites keep none, which is no failure."""
    starts = ad.get("numshadowstarts")
    if not isinstance(starts, int) or starts < 1:
        return []
    query = schedd.query(EPOCHS, _OF_AN_EPOCH.split(","), job, min(2 * starts, _MOST_EPOCHS))
    try:
        epochs = ask(schedd.installation, query, DEADLINE).ads()
    except Refusal:
        return []
    own = ad.get("qdate"), ad.get("globaljobid")
    return [each for each in epochs if (each.get("QDate"), each.get("GlobalJobId")) == own]


def _factory(schedd: Candidate, job: str) -> Optional[Json]:
    """Returns the ad of the job's cluster, if that is a factory which has not made this job yet."""
    cluster, _, proc = job.partition(".")
    try:
        ads = ask(schedd.installation, schedd.query(FACTORIES, _OF_A_FACTORY.split(","), cluster), DEADLINE).ads()
    except Refusal:
        return None
    if not ads:
        return None
    made = ads[0].get("JobMaterializeNextProcId")
    if not isinstance(made, int) or int(proc) < made:
        return None
    return {name.lower(): value for name, value in ads[0].items()}


def node_end(context: Context, request: "Request[NodeEndArgs]") -> "NodeEndReply":
    """Returns the end of the stderr of `job`, which must be a node of `dag`.

    That is checked here, since the id comes from dagman.out, which the job's owner can write.
    """
    job, dag = _checked(_JOB, request.args["job"]), _checked(_JOB, request.args["dag"])
    schedd = candidates(_installations(context), request.args.get("schedd"), None)[0]
    installation, ad = schedd.installation, _find_ad(schedd, job, ExcerptCollector())
    if ad.get("dagmanjobid") != int(dag.partition(".")[0]):
        raise Refusal(f"the queue and the history hold no job {job} of this DAG")
    end: "NodeEndReply" = {"stderr": "", "tail": "", "remove_reason": str(ad.get("removereason") or "")}
    paths = _paths(ad, ["err"])
    if paths and not end["remove_reason"]:
        file = Log("stderr", "OTHER", paths[0], _owner(installation, ad)).open()
        if file is None:
            raise Refusal(f"{paths[0]} is not there")
        try:
            start = max(0, file.size - _STDERR_BYTES)
            text = file.read_at(start, _STDERR_BYTES).decode(errors="replace")
        finally:
            close_all([file])
        if start:  # it is cut between words, or half of a secret would get past the masking
            text = re.sub(r"^\S*", "", text)
        end["stderr"], end["tail"] = paths[0], text
    return end


def _installations(context: Context) -> List[MasterInstallation]:
    return context.installations() or [context.installation()]


def _find_ad(schedd: Candidate, job: str, answer: ExcerptCollector, is_one_of_several: bool = False) -> Json:
    """Returns the job's ad, with names in lower case and policies as they were written. Empty if there is none."""
    as_text = {f"unparse({name})": name for name in _POLICIES}
    as_text["string(NumVacatesByReason)"] = "NumVacatesByReason"  # unparse would break a nested ad into lines
    columns = [*_ATTRIBUTES.split(","), "StageInFinish", "StageOutFinish", *as_text]
    # A history file that schedds share has the id once for each.
    most = len(local_schedds(schedd.installation)) if schedd.is_local else 1
    for what, source in (("the queue", QUEUE), ("the job history", HISTORY)):
        try:
            ads = ask(schedd.installation, schedd.query(source, columns, job, 1), DEADLINE).ads()
            if ads and source == HISTORY and not schedd.owns(ads[0].get("GlobalJobId")):
                ads = ask(schedd.installation, schedd.query(source, columns, job, most), DEADLINE).ads()
                ads = [ad for ad in ads if schedd.owns(ad.get("GlobalJobId"))]
        except Refusal as refusal:
            if is_one_of_several:
                what += f" of {schedd.name}"
            answer.miss(what, refusal)
            continue
        if ads:
            unset = [column for column in as_text if ads[0].get(column) in ("", "false")]
            if source == HISTORY:
                unset.append("StageInFinish")  # its folder in SPOOL is gone, so there is no output to fetch
            return {as_text.get(column, column).lower(): ads[0][column] for column in ads[0] if column not in unset}
    return {}


def _paths(ad: Json, attributes: Iterable[str]) -> List[str]:
    names = [ad[attribute] for attribute in attributes if isinstance(ad.get(attribute), str)]
    folder = str(ad.get("iwd", ""))
    return [os.path.join(folder, name) for name in names if name not in ("", os.devnull) and "\0" not in name]


def _owner(installation: MasterInstallation, ad: Json) -> Optional[UserAccount]:
    """Returns the account to read the job's files as: its owner names them, so they get that user's rights."""
    owner = installation.reader or account_named(str(ad.get("osuser") or ad.get("owner")))
    if current_account().uid == 0 and (owner is None or owner.uid == 0):
        raise Refusal("its owner has no account here to read it with")
    return owner


def _event_logs(installation: MasterInstallation, ad: Json, logs: List[Log], answer: ExcerptCollector) -> List[Log]:
    """Returns the event logs that may have the job, its own first."""
    own: List[Log] = []
    try:
        for path in _paths(ad, ("userlog", "dagmannodeslog")):
            own.append(Log(os.path.basename(path), "EVENTS", path, _owner(installation, ad)))
    except Refusal as refusal:
        answer.miss("the job's event log", refusal)
    return own + [log for log in logs if log.kind == "EVENTS"]


def _dagman_out(installation: MasterInstallation, ad: Json) -> List[Log]:
    """Returns a DAGMan job's dagman.out, which lies beside its event log."""
    if ad.get("jobuniverse") != SCHEDULER_UNIVERSE:
        return []
    paths = dagman_out_beside(_paths(ad, ["userlog"]))
    try:
        return [Log(os.path.basename(path), "DAGMAN", path, _owner(installation, ad)) for path in paths]
    except Refusal:  # the same has been reported for the event log
        return []


def execute_side(context: Context, request: "Request[JobArgs]") -> "Excerpts":
    """Returns what this machine's StartLog and StarterLogs say of `job`."""
    job = _checked(_JOB, request.args["job"])
    finder, answer = Finder(kinds=("STARTD", "STARTER")), ExcerptCollector()
    logs = finder.find([context.installation(), *context.installations()[1:]])
    answer.blind += finder.blind
    suffixes = {job, job.partition(".")[0], ""}
    for log in logs:
        if log.kind == "STARTD":
            stretches = SlotStretches(job)
            answer.read(log, stretches)
            suffixes |= stretches.slots
    for log in logs:
        if log.kind == "STARTER" and os.path.basename(log.path).partition(".")[2] in suffixes:
            answer.read(log, StarterStretches(job))
    return answer.excerpts(logs)


def fetched_side(context: Context, request: "Request[FetchedSideArgs]") -> "Excerpts":
    """Returns what the StartLog and StarterLogs of `machine` say of `job`, through condor_fetchlog."""
    job, machine = _checked(_JOB, request.args["job"]), request.args["machine"]
    installation, answer = context.installation(), ExcerptCollector()

    def read(name: str, kind: str, suffix: str, picker: LinePicker) -> None:
        answer.fetch(installation, machine, request.args.get("pool"), name, kind, suffix, picker)

    def read_if_there(name: str, kind: str, suffix: str, picker: LinePicker) -> None:
        with contextlib.suppress(NoSuchLog):
            read(name, kind, suffix, picker)

    stretches = SlotStretches(job)
    read_if_there("StartLog", "STARTD", ".old", stretches)
    read("StartLog", "STARTD", "", stretches)
    for slot in sorted(stretches.slots)[:_MOST_SLOTS]:
        read_if_there("StarterLog", "STARTER", "." + slot if slot else "", StarterStretches(job))
    return answer.excerpts()


def listed(context: Context, request: "Request[ListedArgs]") -> List[str]:
    """Returns those of `machines` that the collector knows."""
    query = ToolQuery(COLLECTOR, ["Machine"], on_machines(request.args["machines"]), pool=request.args.get("pool"))
    return sorted({str(row[0]) for row in ask(context.installation(), query, DEADLINE).rows()})


def setting(context: Context, request: "Request[SettingArgs]") -> Optional["SettingValue"]:
    """Returns a setting as `daemon` has it: from this machine's files, or with `ask` from the running daemon."""
    args = request.args
    name, daemon = _checked(_NAME, args["name"]), _checked(re.compile("STARTD|SCHEDD|NEGOTIATOR"), args["daemon"])
    whose = ["-subsystem", daemon]
    if args.get("ask"):
        whose = ["-" + daemon.lower()]
    where: List[str] = []
    if args.get("machine"):
        where = ["-name", _checked(_NAME, args.get("machine"))]
        if args.get("pool"):
            where += ["-pool", _checked(_POOL, args.get("pool"))]
    result = context.installation().run(["condor_config_val", *where, *whose, "-verbose", name], DEADLINE)
    if "Not defined" in result.err + result.out[:20]:
        return None
    if not result.ok:
        raise Refusal("condor_config_val: " + result.why)
    value, *notes = re.split(r"\n # (at|raw|default|expanded|use_count): ", result.out[:20000].strip())
    noted = dict(zip(notes[::2], notes[1::2]))
    expression, written = (text.partition("=")[2].strip() for text in (value, noted.get("raw", value)))
    if not expression:
        return None
    return {"expression": expression, "written": written, "where": noted.get("at", "")}


CALLS: Dict[str, Any] = {
    "submit_side": submit_side,
    "node_end": node_end,
    "execute_side": execute_side,
    "fetched_side": fetched_side,
    "listed": listed,
    "setting": setting,
}
