"""The columns of the pool's rows in a recording of version 1, where rows had no names."""

from collections.abc import Callable
from typing import Any

_SLOT = [
    *("Name", "Machine", "SlotType", "State", "Activity", "EnteredCurrentActivity", "LastHeardFrom", "JobId"),
    *("RemoteUser", "ClientMachine", "Cpus", "Memory", "GPUs", "CpusUsage", "LoadAvg", "MemoryUsage"),
    *("GPUsAverageUsage", "SlotBrokenReason"),
]
_WITH_STARTD = [
    *_SLOT,
    *("DaemonStartTime", "MyCurrentTime", "UPDATE_INTERVAL", "UpdateSequenceNumber", "ClassAdLifetime"),
    *("RecentDaemonCoreDutyCycle", "TotalLoadAvg", "CondorVersion", "Offline", "Draining", "CondortopFindings"),
    *("TotalSlots", "BrokenSlotCpus", "BrokenSlotMemory", "BrokenSlotGPUs", "BrokenSlotDisk"),
]
_DAEMON = [
    *("MyType", "Name", "Machine", "LastHeardFrom", "MyCurrentTime", "DaemonStartTime", "RecentDaemonCoreDutyCycle"),
    *("STARTD_StartTime", "CondortopFindings"),
    *('ifThenElse(isList(BrokenReasons), join("; ", BrokenReasons), undefined)', "TotalJobAds"),
]
_JOB = [
    *("ClusterId", "ProcId", "JobStatus", "Owner", "EnteredCurrentStatus", "JobUniverse", "CmdBasename"),
    *("RequestCpus", "RequestMemory", "MemoryUsage", "NumJobStarts", "RemoteHost", "LastRemoteHost", "StartdBirthday"),
    *("TransferringInput", "TransferringOutput", "TransferQueued", "HoldReasonCode", "HoldReason"),
]


def _name_slots(data: dict[str, Any]) -> dict[str, Any]:
    rows = data.get("rows")
    is_wide = rows and len(rows[0]) == len(_WITH_STARTD)
    return {**data, "columns": _WITH_STARTD if is_wide else _SLOT}


STEPS: dict[str, Callable[[Any], Any]] = {
    "pool_slots": _name_slots,
    "pool_daemons": lambda data: {**data, "columns": _DAEMON},
    "pool_jobs": lambda data: {**data, "columns": _JOB},
}
