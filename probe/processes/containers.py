"""Tells a container runtime's own processes from the job's."""

import re
from typing import List, Optional

DOCKER, APPTAINER, PID_NAMESPACE = "docker", "apptainer", "pid-namespace"

# A Docker container's first process is the child of one of these, far from its starter.
SHIMS = ("containerd-shim", "docker-containe", "conmon")
_INITS = {
    "docker-init": DOCKER,
    "podman-init": DOCKER,
    "appinit": APPTAINER,
    "sinit": APPTAINER,
    "condor_pid_ns_i": PID_NAMESPACE,
}
_APPTAINER_PARENT = re.compile(r"(Apptainer|Singularity) runtime parent")


def runtime_of(name: str, argv: List[str]) -> Optional[str]:
    """Returns the runtime that a process in a job is part of. Apptainer's is named `starter`, so its argv tells."""
    if argv and _APPTAINER_PARENT.match(argv[0]):
        return APPTAINER
    return _INITS.get(name)


def is_docker_client(name: str, argv: List[str], starter: int) -> bool:
    """True for a starter's child such as `docker start -a HTCJob17_0_slot1_1_PID1883`."""
    container = re.compile(rf"HTCJob\d+_\d+_\S*_PID{starter}$")
    return name in ("docker", "podman") or any(container.match(word) for word in argv)
