"""What DAGMan writes to dagman.out, from HTCondor 6.8 to 25. The first entry that matches counts."""

from ...model.log import LogKind
from .message import Message, Says

DAGMAN = LogKind.DAGMAN
_PROC = r"\((?P<cluster>\d{1,10})\.(?P<proc>\d{1,10})"
_HOW = r"(?P<how>(?:failed with|died on) [^\n]*?)\.?$"


def _line(says: Says, literal: str, pattern: str, sample: str, **given: str) -> Message:
    return Message(says, literal, pattern, sample, DAGMAN, given)


def _field(name: str, label: str, sample: str) -> Message:
    """A line of the list of failed nodes."""
    pattern = rf"^\s*{label}: (?P<value>[^\n]*)"
    return Message(Says.DAG_NODE_LISTED, f"{label}: ", pattern, f"{label}: {sample}", DAGMAN, {"field": name}, True)


# fmt: off
COURSE = (
    _line(Says.DAG_STARTING, "(CONDOR_DAGMAN) STARTING UP", r"\*\* (?:\S*scheduniv_exec\.(?P<job>\d+\.\d+))?",
          "** condor_scheduniv_exec.7.0 (CONDOR_DAGMAN) STARTING UP"),
    _line(Says.DAG_EXITING, "(condor_DAGMAN) ",
          r"\*\* (?:\S*scheduniv_exec\.(?P<job>\d+\.\d+))?.*EXITING\s+WITH\s+STATUS\s+(?P<status>\d{1,9})",
          "**** condor_scheduniv_exec.7.0 (condor_DAGMAN) pid 323 EXITING WITH STATUS 0"),
    # A DAG within a DAG has the outer one's batch.
    _line(Says.DAG_NAMED, "Workflow batch-id: ", r"<(?P<batch>\d+\.\d+)>", "Workflow batch-id: <7.0>"),
    _line(Says.DAG_NAMED, "-const DAGManJobId", r"DAGManJobId\W{2,12}(?P<cluster>\d{1,10})",
          "Running: /usr/bin/condor_rm -const DAGManJobId==7 -reason DAG' 'Abort"),
    _line(Says.DAG_NAMED, "DAG Input file is ", r"file is (?P<file>\S+)", "DAG Input file is flow.dag"),
    _line(Says.DAG_RECOVERING, " RECOVERY mode", r"(?P<begins>Running in)|done with", "Running in RECOVERY mode..."),
    _line(Says.DAG_STOPPED, "Received SIGUSR1", "", "Received SIGUSR1"),
    _line(Says.DAG_STOPPED, "Exiting because DAG is halted", "",
          "Exiting because DAG is halted and no jobs or scripts are running"),
    _line(Says.DAG_GIVING_UP, "ERROR: the following ", r"following (?:job|Node)\(s\) failed",
          "ERROR: the following job(s) failed:"),
    _line(Says.DAG_GIVING_UP, "we got the ABORT exit value", "",
          "Aborting DAG because we got the ABORT exit value from a job", why="ABORT-DAG-ON names that exit value"),
    _line(Says.DAG_GIVING_UP, "Aborting DAG...", "", "Aborting DAG..."),
    _line(Says.DAG_GIVING_UP, "Writing Rescue DAG to ", r"DAG to (?P<rescue>\S+?)\.\.\.",
          "Writing Rescue DAG to flow.dag.rescue001..."),
    _line(Says.DAG_GIVING_UP, "Failed to parse ", r"^\s*Failed to parse (?P<file>\S+\.dag\S*)$",
          "Failed to parse flow.dag"),
    _line(Says.DAG_DOOMED, "(DAG_STATUS_NODE_FAILED)", "", "DAG status: 2 (DAG_STATUS_NODE_FAILED)"),
    _line(Says.DAG_QUIET, "seconds since last log event", r"(?P<seconds>\d{1,9}) seconds since",
          "601 seconds since last log event"),
)

NODES = (
    _line(Says.DAG_SUBMIT_FAILED, "Event: ULOG_SUBMIT_FAILURE", "",
          "Event: ULOG_SUBMIT_FAILURE for HTCondor Node sift (-1.-1.-1) {12/25/26 13:14:39}"),
    _line(Says.DAG_NODE_EVENT, "Event: ULOG_",
          r"ULOG_(?P<event>\w+) for \w+ (?:Node|Job) (?P<node>\S+) " + _PROC,
          "Event: ULOG_JOB_HELD for HTCondor Node render (88.0.0) {04/18/25 10:00:06}"),
    Message(Says.DAG_HOLD_REASON, "Hold reason: ", r"^\s*Hold reason: (?P<why>[^\n]*)",
            "  Hold reason: Failed to execute '/x/run': (errno=8: 'Exec format error')", DAGMAN, ambiguous=True),
    _line(Says.DAG_SUBMITTING, " job(s)...", r"Submitting \w+ (?:Node|Job) (?P<node>\S+) job",
          "Submitting HTCondor Node sift job(s)..."),
    _line(Says.DAG_SUBMITTING, "Submitting Condor Job ", r"Job (?P<node>\S+) ", "Submitting Condor Job sift ..."),
    _line(Says.DAG_SUBMITTING, " script of ", r"Running (?:PRE|POST) script of (?:Node|Job) (?P<node>\S+?)\.\.\.",
          "Running PRE script of Node align..."),
    _line(Says.DAG_SUBMIT_FILE, "using direct job submission", r"node (?P<node>\S+) from file (?P<file>\S+) using",
          "Submitting node sift from file sift.sub using direct job submission"),
    _line(Says.DAG_SUBMIT_FILE, "submitting: ", r"submitting: \S*condor_submit .* (?P<file>\S+)$",
          "submitting: condor_submit -a dag_node_name' '=' 'sift sift.sub"),
    _line(Says.DAG_SUBMITTED, "Condor ID (", r"assigned \w+ ID " + _PROC, "assigned HTCondor ID (88.0.0)"),
    _line(Says.DAG_SUBMIT_FAILED, "submit attempt failed", r"attempt failed(?:, (?P<why>errno[^\n]*))?",
          "ERROR: submit attempt failed, errno=2 No such file or directory"),
    _line(Says.DAG_SUBMIT_FAILED, "Job submit try ", r"try (?P<tries>\d{1,9})/\d+ failed",
          "Job submit try 1/6 failed, will try again in >= 1 second."),
    _line(Says.DAG_SUBMIT_FAILED, "submit failed after ", r"after (?P<tries>\d{1,9}) tr",
          "Job submit failed after 6 tries."),
    _line(Says.DAG_NODE_ENDED, " job proc (",
          r"^\s*Node (?P<node>\S+) job proc " + _PROC + r"[.\d]*\) (?:completed successfully\.?$|" + _HOW + ")",
          "Node align job proc (88.0.0) failed with status 1."),
    _line(Says.DAG_NODE_ENDED, " Script of ",
          r"(?P<script>PRE|POST) Script of (?i:node|job) (?P<node>\S+) (?:completed successfully|" + _HOW + ")",
          "POST Script of node align failed with status 3"),
    _line(Says.DAG_NODE_RETRIED, "Retrying node ", r"Retrying node (?P<node>\S+) \(",
          "Retrying node align (retry #1 of 2)..."),
    _line(Says.DAG_NODE_PENDING, ", status STATUS_SUBMITTED", r"Node (?P<node>\S+), \w+ ID (?P<cluster>\d+), status",
          "  Node render, HTCondor ID 88, status STATUS_SUBMITTED"),
    _line(Says.DAG_NODE_LOST, "DAGMan lost track of", r"of node (?P<node>\S+) \(ClusterId=(?P<cluster>\d+)",
          "ERROR: DAGMan lost track of node render (ClusterId=88). Please resubmit DAG."),
    _field("node", "Node Name", "align"),
    _field("submit_file", "Job Submit File", "align.sub"),
    _field("pre", "PRE Script", "check.sh"),
    _field("post", "POST Script", "check.sh $RETURN"),
    _field("error", "Error", "Job proc (88.0.0) failed with status 1"),
)

# DAGMan has hundreds of wordings for what stops it, so these go by their form. They come after all others.
COMPLAINTS = tuple(
    Message(Says.DAG_COMPLAINT, literal, "", f"x {literal} y", DAGMAN, ambiguous=True)
    for literal in ("ERROR", "rror", "ailed", "ould not", "annot", "an't", "nable to", "Unrecognized", " must be ",
                    " specified", "Aborting because", "Exiting because", "(line ", "Warning: ", "WARNING: ")
)
# fmt: on
