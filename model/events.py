"""The numbers that begin a job event (condor_utils/condor_event.h)."""

from typing import NamedTuple

from .logbook import Level, Meaning

NORMAL, NOTABLE, FAULT = Level

SUBMITTED, EXECUTE, NOT_EXECUTABLE, EVICTED, TERMINATED, IMAGE_SIZE, EXCEPTION = 0, 1, 2, 4, 5, 6, 7
ABORTED, HELD, RELEASED, NODE_EXECUTE, NODE_TERMINATED = 9, 12, 13, 14, 15
REMOTE_ERROR, DISCONNECTED, RECONNECTED, RECONNECT_FAILED = 21, 22, 23, 24
GLOBUS_DOWN, GRID_DOWN = 20, 26
AD_INFORMATION, ATTRIBUTE_UPDATE, CLUSTER_SUBMITTED, CLUSTER_REMOVED = 28, 33, 35, 36
FACTORY_PAUSED, FACTORY_RESUMED, FILE_TRANSFER = 37, 38, 40


class EventType(NamedTuple):
    level: Level
    meaning: str
    my_type: str = ""  # its ClassAd's MyType without "Event"; empty for an event whose text is not taken apart
    heading: str = ""  # how the text format begins it


# fmt: off
EVENTS = {
    0: EventType(NORMAL, "the job was submitted", "Submit", "Job submitted from host:"),
    1: EventType(NORMAL, "the job began to run", "Execute", "Job executing on host:"),
    2: EventType(FAULT, "the job's program could not be executed", "ExecutableError", "Job file not executable."),
    3: EventType(NORMAL, "the job was checkpointed", "Checkpointed", "Job was checkpointed."),
    4: EventType(NOTABLE, "the job was evicted and goes back to the queue; condor_rm and condor_hold write this too",
        "JobEvicted", "Job was evicted."),
    5: EventType(NORMAL, "the job ended; the next line gives its exit code or signal",
        "JobTerminated", "Job terminated."),
    6: EventType(NORMAL, "the job's use of memory was measured again", "JobImageSize", "Image size of job updated:"),
    7: EventType(FAULT, "the job's shadow stopped on an error; the job goes back to the queue",
        "ShadowException", "Shadow exception!"),
    8: EventType(NORMAL, "a free-form note; the global event log begins with one", "Generic", ""),
    9: EventType(NORMAL, "the job was removed", "JobAborted", "Job was aborted."),
    10: EventType(NOTABLE, "the job was suspended", "JobSuspended", "Job was suspended."),
    11: EventType(NORMAL, "the suspended job went on", "JobUnsuspended", "Job was unsuspended."),
    12: EventType(NOTABLE, "the job was put on hold, and will not run until it is released",
        "JobHeld", "Job was held."),
    13: EventType(NORMAL, "the job was released from hold", "JobRelease", "Job was released."),
    14: EventType(NORMAL, "one node of a parallel job began to run", "NodeExecute", "Node executing on host:"),
    15: EventType(NORMAL, "one node of a parallel job ended", "NodeTerminated", "Node terminated."),
    16: EventType(NORMAL, "a DAG node's POST script ended", "PostScriptTerminated", "POST Script terminated."),
    17: EventType(NORMAL, "the job was handed to Globus"),
    18: EventType(FAULT, "Globus did not take the job"),
    19: EventType(NORMAL, "the Globus resource is back"),
    20: EventType(NOTABLE, "the Globus resource is down"),
    21: EventType(NORMAL, "a message from the execute machine; one that begins with “Error” means that the run failed",
        "RemoteError", "Message from the execute side:"),
    22: EventType(NOTABLE, "the shadow lost contact with the starter; the job runs on until its lease ends",
        "JobDisconnected", "Job disconnected, attempting to reconnect"),
    23: EventType(NORMAL, "contact with the starter is restored, and nothing was lost",
        "JobReconnected", "Job reconnected"),
    24: EventType(FAULT, "contact with the starter was not restored; the job starts again",
        "JobReconnectFailed", "Job reconnection failed"),
    25: EventType(NORMAL, "the grid resource is back", "GridResourceUp", "Grid Resource Back Up"),
    26: EventType(NOTABLE, "the grid resource is down", "GridResourceDown", "Detected Down Grid Resource"),
    27: EventType(NORMAL, "the job was handed to a grid resource", "GridSubmit", "Job submitted to grid resource"),
    28: EventType(NORMAL, "attributes of the job, added to the event before",
        "JobAdInformation", "Job ad information event triggered."),
    29: EventType(NOTABLE, "the state of the grid job is not known"),
    30: EventType(NORMAL, "the state of the grid job is known again"),
    31: EventType(NORMAL, "the grid job's input is being staged in"),
    32: EventType(NORMAL, "the grid job's output is being staged out"),
    33: EventType(NORMAL, "an attribute of the job changed", "AttributeUpdate", "Changing job attribute"),
    34: EventType(NORMAL, "a DAG node was skipped because its PRE script said so"),
    35: EventType(NORMAL, "a cluster was submitted whose jobs are made as needed",
        "ClusterSubmit", "Cluster submitted from host:"),
    36: EventType(NORMAL, "such a cluster has left the queue", "ClusterRemove", "Cluster removed"),
    37: EventType(NOTABLE, "the making of the cluster's jobs was paused",
        "FactoryPaused", "Job Materialization Paused"),
    38: EventType(NORMAL, "the making of the cluster's jobs went on", "FactoryResumed", "Job Materialization Resumed"),
    39: EventType(NORMAL, "a placeholder for no event"),
    40: EventType(NORMAL, "a transfer of input or output was queued, begun or finished",
        "FileTransfer", "File transfer"),
    41: EventType(NORMAL, "space was reserved for files to be reused"),
    42: EventType(NORMAL, "that space was given back"),
    43: EventType(NORMAL, "a file for reuse has arrived"),
    44: EventType(NORMAL, "a kept file was reused"),
    45: EventType(NORMAL, "a kept file was removed"),
    46: EventType(NORMAL, "the job was skipped because its output is newer than its input",
        "DataflowJobSkipped", "Dataflow job was skipped."),
    47: EventType(NORMAL, "progress of the files common to several jobs"),
    100: EventType(NORMAL, "the execute machine started up"),
    101: EventType(NORMAL, "the execute machine is ready"),
    102: EventType(NORMAL, "the execute machine reread its configuration"),
    103: EventType(NORMAL, "the execute machine shut down"),
    104: EventType(NORMAL, "a slot was claimed"),
    105: EventType(NORMAL, "a claim was released"),
    106: EventType(NORMAL, "a job was started on a claim"),
    107: EventType(NORMAL, "a job's run on a claim was ended"),
    108: EventType(NOTABLE, "a claim was vacated"),
    109: EventType(NOTABLE, "the machine is being drained"),
    110: EventType(FAULT, "a resource was taken out of service as broken"),
    111: EventType(NORMAL, "a broken resource is back in service"),
}
# fmt: on


def event_meaning(number: int) -> Meaning:
    event = EVENTS.get(number) or EventType(NORMAL, "not an event that this version of condortop knows")
    return Meaning(f"Event {number:03}", event.meaning, event.level)
