"""Run on a node as root: prints its /proc, its cgroups and its StarterLogs as JSON, for tests/data/nodes."""

import contextlib
import glob
import json
import os
import re
import subprocess

SETTINGS = ("BASE_CGROUP", "DAEMON_LIST", "EXECUTE", "FULL_HOSTNAME", "LOG", "STARTER_LOG")
CGROUP_FILES = r"cgroup\.(procs|events)|cpu\.(stat|max|cfs_\w+)|\w+\.pressure|io\.stat|freezer\.state|blkio\.throttle\.io_service_bytes|memory\.(stat|current|max|peak|events|swap\.current|oom_control|(kmem\.|max_)?usage_in_bytes|limit_in_bytes)"  # noqa: E501

files, links = {}, {}


def keep(path, lines=None, separator="\n"):
    with contextlib.suppress(OSError), open(path) as file:
        parts = file.read().split(separator)
        files[path] = separator.join(part for part in parts if not part or re.search(lines or "", part))


for folder in glob.glob("/proc/[0-9]*"):
    keep(f"{folder}/stat")
    fields = files.get(f"{folder}/stat", "").rpartition(") ")[2].split()
    if not fields or "2" in (fields[1], folder[6:]) or int(folder[6:]) == os.getpid():  # the kernel's, and ours
        files.pop(f"{folder}/stat", None)
        continue
    keep(f"{folder}/cmdline")
    keep(f"{folder}/cgroup")
    keep(f"{folder}/status", "^(Uid|Rss|voluntary)")
    keep(f"{folder}/smaps_rollup", "^Pss")
    keep(f"{folder}/maps", "r-xp.*libcondor_utils")
    keep(f"{folder}/mounts", "^\\S+ (/|\\S*/dir_\\S+) ")
    keep(f"{folder}/environ", "^(PATH|_CONDOR_SLOT|_CONDOR_SCRATCH_DIR)=", "\0")
    with contextlib.suppress(OSError):
        links[f"{folder}/cwd"] = os.readlink(f"{folder}/cwd")
keep("/proc/self/mountinfo", " - cgroup")
for path in glob.glob("/proc/pressure/*") + glob.glob("/var/log/condor/StarterLog.*"):
    keep(path, "^some|PID =|Job \\d|universe job|About to exec|Create_Process|Process exited|Runnning")
for folder, _, names in os.walk("/sys/fs/cgroup"):
    if re.search("htcondor/|docker[-/][0-9a-f]{64}", folder):
        for name in filter(re.compile(CGROUP_FILES).fullmatch, names):
            keep(f"{folder}/{name}")
values = {name: subprocess.run(["condor_config_val", name], capture_output=True, text=True) for name in SETTINGS}
settings = {name: done.stdout.strip() for name, done in values.items()}
print(json.dumps({"settings": settings, "files": files, "links": links}, indent=0, sort_keys=True))
