"""The end of a job's stdout or stderr, from the submit side: by condor_tail, or from the file that the job names."""

import os
from typing import TYPE_CHECKING

from ..base.job_status import RUNNING
from ..base.owner import account_named, current_account, open_as
from ..base.refusal import Refusal, explain
from ..base.universes import WITHOUT_A_SLOT
from ..condor.ads import Ad
from ..condor.installations import MasterInstallation
from ..condor.query import HISTORY, QUEUE, ToolQuery, ask, is_plain_name
from ..context import Context, Request

if TYPE_CHECKING:
    from ...sources.remote.queue import JobOutput, JobOutputArgs

DEADLINE = 20
MOST_BYTES = 128 << 10
_ATTRIBUTES = {"stdout": ("Out", "StreamOut"), "stderr": ("Err", "StreamErr")}
_TRANSFERS = ("TransferringInput", "TransferringOutput", "TransferQueued")
_COLUMNS = ["JobStatus", "JobUniverse", "Owner", "OsUser", "Iwd", "ShouldTransferFiles", *_TRANSFERS]


def job_output(context: Context, request: "Request[JobOutputArgs]") -> "JobOutput":
    args, installation = request.args, context.installation()
    file, streamed = _ATTRIBUTES[args["stream"]]
    ad = _find(
        installation, ToolQuery(QUEUE, [*_COLUMNS, file, streamed], name=args["schedd"], pool=args["pool"]), args
    )
    path = ad.get(file)
    if not isinstance(path, str) or path in ("", os.devnull) or "\0" in path:
        raise Refusal(f"the job keeps no {args['stream']}: its submit file names no file for it")
    is_streamed_here = ad.get(streamed) and not args["schedd"]
    if is_streamed_here or not _runs_in_sandbox(ad):
        return _from_file(installation, ad, path, args)
    try:
        return _from_starter(installation, ad, args)
    except Refusal as refusal:
        # With IF_NEEDED and a shared file system there is no copy in the sandbox. An empty file proves nothing.
        try:
            output = _from_file(installation, ad, path, args)
        except Refusal:
            raise refusal from None
        if not output["text"]:
            raise
        output["origin"] += f", which may be of an earlier run ({refusal.why})"
        return output


def _runs_in_sandbox(ad: Ad) -> bool:
    if ad.get("JobStatus") != RUNNING or ad.get("JobUniverse") in WITHOUT_A_SLOT:
        return False
    return ad.get("ShouldTransferFiles") != "NO"


def _find(installation: MasterInstallation, query: ToolQuery, args: "JobOutputArgs") -> Ad:
    for source in (QUEUE, HISTORY):
        for ad in ask(installation, query._replace(source=source, job=args["job"], limit=1), DEADLINE).ads():
            return ad
    raise Refusal(f"job {args['job']} is in neither the queue nor the history")


def _from_starter(installation: MasterInstallation, ad: Ad, args: "JobOutputArgs") -> "JobOutput":
    """Reads the output by condor_tail. The schedd waits for the starter, so one that may not answer is left alone."""
    if not args["ask_starter"]:
        raise Refusal("its starter is in trouble, and asking it would hold up the schedd", "Open the machine with S.")
    if any(ad.get(name) for name in _TRANSFERS):
        raise Refusal("its starter is transferring files, and answers nobody meanwhile")
    argv = ["condor_tail", "-maxbytes", str(MOST_BYTES)]
    for option, name in (("-name", args["schedd"]), ("-pool", args["pool"])):
        if not name:
            continue
        if not is_plain_name(name):
            raise Refusal(f"{name} is no name")
        argv += [option, name]
    if args["stream"] == "stderr":
        argv += ["-no-stdout", "-stderr"]
    result = installation.run([*argv, args["job"]], DEADLINE)
    if not result.ok:
        raise Refusal(f"condor_tail: {result.why}", "Only the job's owner and the queue's admins may read it.")
    return {"text": result.out, "cut": len(result.out.encode()) >= MOST_BYTES, "origin": "the sandbox, by condor_tail"}


def _from_file(installation: MasterInstallation, ad: Ad, name: str, args: "JobOutputArgs") -> "JobOutput":
    """Reads the output from the job's file. The job's owner chose the path, so it is read with that user's rights."""
    path = os.path.join(str(ad.get("Iwd", "")), name)
    owner = installation.reader or account_named(str(ad.get("OsUser") or ad.get("Owner")))
    if current_account().uid == 0 and (owner is None or owner.uid == 0):
        raise Refusal(f"the job's owner has no account here to read {path} with")
    try:
        with os.fdopen(open_as(owner, path), "rb") as file:
            start = max(0, os.fstat(file.fileno()).st_size - MOST_BYTES)
            file.seek(start)
            text = file.read(MOST_BYTES).decode(errors="replace")
    except OSError as error:
        cure = f"The job was submitted on {args['schedd']}." if args["schedd"] else ""
        raise Refusal(explain(error).why, cure) from error
    origin = path
    if args["schedd"]:
        origin += " on this machine"
    return {"text": text, "cut": start > 0, "origin": origin}
