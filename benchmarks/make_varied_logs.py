"""Writes large logs in the wording of HTCondor 23.9, with names that vary as a real site's do."""

import random
import string
import time
from collections.abc import Iterator
from pathlib import Path

START = 1798182300
AT_A_TIME = 1000  # jobs that run
_CALLERS = ("ERROR: ", "Failed to stat: ", "WriteUserLog::initialize: ", "FileTransfer: ", "SetAttribute: ")
_FAILURES = (
    'safe_open_wrapper("/home/{user}/{word}/job.log") failed - errno 2 (No such file or directory)',
    "failed to open /data/{user}/{word}.root for {user}",
    "cannot reach {host}: timed out",
    "unable to switch to user {user}",
    "could not chown /spool/{word}, errno 1",
    "failed to send {word}.tar.gz to {host}",
    "invalid attribute {word} for {user}",
    "lookup of {host} failed",
)
_USAGE = "".join(
    f"\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  {whose} Usage\n"
    for whose in ("Run Remote", "Run Local", "Total Remote", "Total Local")
)


def _iso(second: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(START + second))


def _stamp(second: int) -> str:
    return time.strftime("%m/%d/%y %H:%M:%S", time.gmtime(START + second))


def _address(host: str, socket: str) -> str:
    return f"<192.0.2.12:9618?addrs=192.0.2.12-9618&alias={host}&noUDP&sock={socket}>"


class Site:
    """Each public method writes one kind of input into the folder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._chance = random.Random(1)
        domains = [self._word(5) for _ in range(40)]
        self._hosts = [f"wn{number % 999}.{self._chance.choice(domains)}.example.org" for number in range(2000)]
        self._users = [self._word(6) for _ in range(200)]

    def events(self, jobs: int) -> None:
        """One event log of healthy jobs."""
        with (self._folder / "job.log").open("w") as log:
            log.writelines(map(self._submission, range(jobs)))
            for second in range(jobs + AT_A_TIME):
                if second < jobs:
                    log.write(self._start(second))
                if second >= AT_A_TIME:
                    log.write(self._end(second - AT_A_TIME))

    def small(self, jobs: int) -> None:
        """The same, with one log for each job."""
        for proc in range(jobs):
            (self._folder / f"job.{proc}.log").write_text(self._submission(proc) + self._start(proc) + self._end(proc))

    def dag(self, nodes: int) -> None:
        """A dagman.out of healthy nodes."""
        head = ["*" * 54, "** condor_scheduniv_exec.3.0 (CONDOR_DAGMAN) STARTING UP", "** /usr/bin/condor_dagman"]
        head += ["** PID = 300", "*" * 54, "DAG Input file is big.dag", f"Dag contains {nodes} total jobs"]
        with (self._folder / "big.dag.dagman.out").open("w") as log:
            log.writelines(f"{_stamp(0)} {line}\n" for line in head)
            for node in range(nodes):
                stamp = _stamp(node)
                log.writelines(f"{stamp} {line}\n" for line in self._node(node, nodes, stamp))
            log.write(f"{_stamp(nodes)} **** condor_scheduniv_exec.3.0 (condor_DAGMAN) pid 300 EXITING WITH STATUS 0\n")

    def named(self, lines: int) -> None:
        """A SchedLog and a ShadowLog of ordinary lines."""
        with (self._folder / "SchedLog").open("w") as schedd, (self._folder / "ShadowLog").open("w") as shadow:
            for run in range(lines // 8):
                stamp, job, pid = _stamp(run), f"{run // 50 + 1}.{run % 50}", 1000 + run
                host, user = self._chance.choice(self._hosts), self._chance.choice(self._users)
                slot = f"{self._slot()}@{host} {_address(host, 'startd_29_c8bd')}"
                schedd.write(
                    f"{stamp} (pid:73) Starting add_shadow_birthdate({job})\n"
                    f"{stamp} (pid:73) Started shadow for job {job} on {slot} for {user}, (shadow pid = {pid})\n"
                    f"{stamp} (pid:73) Shadow pid {pid} for job {job} exited with status 100\n"
                    f"{stamp} (pid:73) Match record ({slot} for {user}, {job}) deleted\n"
                )
                shadow.write(
                    f"{stamp} Initializing a VANILLA shadow for job {job}\n"
                    f"{stamp} ({job}) ({pid}): Request to run on {slot} was ACCEPTED\n"
                    f"{stamp} ({job}) ({pid}): Job {job} terminated: exited with status 0\n"
                    f"{stamp} ({job}) ({pid}): **** condor_shadow (condor_SHADOW) pid {pid} EXITING WITH STATUS 100\n"
                )

    def errors(self, lines: int) -> None:
        """A SchedLog of failures in 40 wordings."""
        choice = self._chance.choice
        with (self._folder / "SchedLog").open("w") as log:
            for line in range(lines):
                wording = choice(_FAILURES)
                failure = wording.format(user=choice(self._users), word=self._word(), host=choice(self._hosts))
                log.write(f"{_stamp(line // 5)} (pid:73) {choice(_CALLERS)}{failure}\n")

    def _word(self, letters: int = 8) -> str:
        return "".join(self._chance.choices(string.ascii_lowercase, k=letters))

    def _slot(self) -> str:
        return f"slot1_{self._chance.randrange(1, 65)}"

    def _submission(self, proc: int) -> str:
        schedd = _address("head.example.org", "schedd_29_c8bd")
        return f"000 (012.{proc:03}.000) {_iso(0)} Job submitted from host: {schedd}\n...\n"

    def _start(self, proc: int) -> str:
        head, host, slot = f"(012.{proc:03}.000) {_iso(proc)}", self._chance.choice(self._hosts), self._slot()
        return (
            f"040 {head} Started transferring input files\n"
            f"\tTransferring to host: {_address(host, slot + '_60_067c_31')}\n...\n"
            f"040 {head} Finished transferring input files\n...\n"
            f"001 {head} Job executing on host: {_address(host, 'startd_29_c8bd')}\n\tSlotName: {slot}@{host}\n"
            f'\tCondorScratchDir = "/var/lib/condor/execute/dir_{self._chance.randrange(99999)}"\n'
            "\tCpus = 1\n\tDisk = 2048\n\tGPUs = 0\n\tMemory = 128\n...\n"
            f"006 {head} Image size of job updated: 5268\n"
            "\t3  -  MemoryUsage of job (MB)\n\t3012  -  ResidentSetSize of job (KB)\n...\n"
        )

    def _end(self, proc: int) -> str:
        ended = _iso(proc + AT_A_TIME)
        head = f"(012.{proc:03}.000) {ended}"
        return (
            f"040 {head} Finished transferring output files\n...\n"
            f"005 {head} Job terminated.\n\t(1) Normal termination (return value 0)\n{_USAGE}"
            "\t0  -  Run Bytes Sent By Job\n\t27  -  Run Bytes Received By Job\n"
            "\t0  -  Total Bytes Sent By Job\n\t27  -  Total Bytes Received By Job\n"
            "\tPartitionable Resources :    Usage  Request Allocated \n"
            "\t   Cpus                 :        0        1         1 \n"
            "\t   Disk (KB)            :       15     1024      2048 \n"
            "\t   Memory (MB)          :        3       64       128 \n\n"
            f"\tJob terminated of its own accord at {ended.replace(' ', 'T')}Z with exit-code 0.\n...\n"
        )

    def _node(self, node: int, nodes: int, stamp: str) -> Iterator[str]:
        name, job = f"align_{self._word()}", f"({node + 11}.0.0)"
        yield f"Submitting HTCondor Node {name} job(s)..."
        yield f"Submitting node {name} from file d.sub using direct job submission"
        yield f"\tassigned HTCondor ID {job}"
        yield f"Reassigning the id of job {name} from {job} to {job}"
        for event, idle in (("SUBMIT", 1), ("EXECUTE", 0), ("JOB_TERMINATED", 0)):
            yield f"Event: ULOG_{event} for HTCondor Node {name} {job} {{{stamp}}}"
            yield f"Number of idle job procs: {idle}"
        yield f"Node {name} job proc {job} completed successfully."
        yield f"Node {name} job completed"
        if node % 5 == 0:
            yield "DAG status: 0 (DAG_STATUS_OK)"
            yield f"Of {nodes} nodes total:"
            yield " Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile"
            yield "  ===     ===      ===     ===     ===        ===      ===      ==="
            yield f"{node:5}       0        1       0       0      {nodes - node:5}        0        0"
            yield "0 job proc(s) currently held"
