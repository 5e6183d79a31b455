"""Faults of daemons, in the wordings of other versions and sites, beside their healthy look-alikes."""

# Log lines are kept whole.
# ruff: noqa: E501, RUF005

import pytest

from support.log_rules import assert_finds, check_texts, log


def started(at, pid, name="startd"):
    return at, f'Started DaemonCore process "/usr/sbin/condor_{name}", pid and pgroup = {pid}'


def lives(how, gap=100, count=3, name="STARTD"):
    return [
        line
        for n in range(count)
        for line in (started(n * gap, 50 + n, name.lower()), (n * gap + gap - 10, f"The {name} (pid {50 + n}) {how}"))
    ]


def repeated(text, gap=10, count=4):
    return [(n * gap, line) for n in range(count) for line in text.split("\n")]


DUMP = "Stack dump for process 50 at timestamp 1741082490 (3 frames)\ncondor_startd(_ZN5Claim4killEv+0x1)[0x1]\n"
DENIED = "PERMISSION DENIED to condor@ep{0} from host 192.0.2.{0} for command 0 (UPDATE_STARTD_AD), access level X"
FAULTS = {
    "6.x signal": ({"MasterLog": log(lives("died due to signal 11", count=1))}, {"daemon-crash": "signal 11"}),
    "windows status": (
        {"MasterLog": log(lives("exited with status -1073741819", count=1, name="SCHEDD"))},
        {"daemon-crash": "SCHEDD"},
    ),
    "half an hour apart": ({"MasterLog": log(lives("exited with status 1", 1900))}, {"restart-loop": "3 times"}),
    "hours apart": ({"MasterLog": log(lives("died due to signal 6", 30000))}, {"daemon-crash": "3 times"}),
    "missing program": (
        {"MasterLog": log(repeated("/usr/sbin/condor_credd: Cannot execute (errno=2, No such file or directory)", 3600))},
        {"restart-loop": "failed to start CREDD"},
    ),
    "cannot create": (
        {"MasterLog": log(repeated("ERROR: Create_Process failed trying to start C:\\condor\\bin\\condor_startd.exe"))},
        {"restart-loop": "failed to start STARTD"},
    ),
    "dump and master are one death": (
        {"MasterLog": log(lives("died due to signal 11", count=1)), "StartLog": log([(80, "Tick")]) + DUMP},
        {"daemon-crash": "STARTD died due to signal 11 in Claim::kill."},
    ),
    "the master itself": (
        {"MasterLog": log([(0, 'ERROR "Can\'t get lock on \\"/x/InstanceLock\\"" at line 9 in file master.cpp')])},
        {"daemon-crash": "MASTER"},
    ),
    "a rarer daemon": (
        {"JobRouterLog": log([(0, 'ERROR "bad route" at line 9 in file JobRouter.cpp')])},
        {"daemon-crash": "JOB_ROUTER"},
    ),
    "windows core report": (
        {
            "core.STARTD.WIN32": "//=====================================================\nPID: 50\n"
            "Exception code: C0000005 ACCESS_VIOLATION\nFault address:  0040 01:0000 C:\\condor\\bin\\condor_startd.exe\n"
            "\nCall stack:\nAddress   Frame\n00007FF6A040940D  000000A1001292C8  Claim::kill (c:\\src\\claim.cpp:12)\n"
        },
        {"daemon-crash": "STARTD died due to exception ACCESS_VIOLATION in Claim::kill"},
    ),
    "unix mail": (
        {
            "mail.txt": 'This is an automated email from the Condor system\non machine "a.example.org".  Do not reply.\n\n'
            '"/usr/sbin/condor_collector" on "a.example.org" exited with status 4.\n'
            "Condor will automatically restart this process in 10 seconds.\n\n"
            "*** Last 20 line(s) of file /var/log/condor/CollectorLog:\n"
            + log([(0, 'ERROR "Out of memory!" at line 3 in file x.cpp')])
            + "*** End of file CollectorLog\n"
        },
        {"daemon-crash": 'COLLECTOR died of a fatal error: "Out of memory!".'},
    ),
    "hung, with the core that the master asked for": (
        {
            "MasterLog": log(
                [(85, "ERROR: Child pid 50 appears hung! Killing it hard."), (85, "Sending SIGABRT to child")]
                + [(90, "The STARTD (pid 50) was killed because it was no longer responding")]
            ),
            "StartLog": log([(-3600, "Tick")]) + DUMP,
        },
        {"hung-daemon": "STARTD hung"},
    ),
    "hung, and named by its own log": (
        {
            "MasterLog": log([(4000, "ERROR: Child pid 50 appears hung! Killing it hard.")]),
            "NegotiatorLog": log([(0, "** PID = 50")]),
        },
        {"hung-daemon": "NEGOTIATOR hung"},
    ),
    "a hung starter": (
        {"StartLog": log([(0, "ERROR: Child pid 77 appears hung! Killing it hard.")])},
        {"stuck-starter": "pid 77"},
    ),
    "hardkill in 6.x": (
        {"StartLog": log([(0, "vm2: starter (pid 7) is not responding to the request to hardkill its job.")])},
        {"stuck-starter": "pid 7"},
    ),
    "modern failed signals": (
        {
            "StartLog": log(
                [(-50, "slot3: Remote job ID is 9.1"), (-40, "slot4: Remote job ID is 9.2")]
                + repeated(
                    "Send_Signal: Warning: could not send signal 3 (SIGQUIT) to pid 88 (exited but not reaped)\n"
                    "slot3: Error sending signal to starter, errno = 3 (No such process)\n"
                    "slot3: State change: Error sending signals to starter"
                )
            )
        },
        {"zombie-starter": "job 9.1"},
    ),
    "6.x denial": (
        {"CollectorLog": log(repeated("DaemonCore: PERMISSION DENIED to unknown user from host <192.0.2.5:961> for command 2 (UPDATE_MASTER_AD)", 300))},
        {"access-denied": "unknown user from 192.0.2.5 for UPDATE_MASTER_AD"},
    ),
    "many denied once each": (
        {"CollectorLog": log((n, DENIED.format(n)) for n in range(9))},
        {"access-denied": "6 more"},
    ),
    "denied over IPv6": (
        {"SchedLog": log(repeated("DC_AUTHENTICATE: required authentication of 2001:db8::7 failed: AUTHENTICATE:1003:x"))},
        {"access-denied": "from 2001:db8::7,"},
    ),
    "refused by the collector": (
        {
            "StartLog": log(
                repeated(
                    'SECMAN: FAILED: Received "DENIED" from server for user condor@ep1 using method IDTOKENS.\n'
                    "Failed to start non-blocking update to <192.0.2.1:9618>.",
                    300,
                )
            )
        },
        {"access-denied": "was refused as condor@ep1", "collector-unreachable": "192.0.2.1"},
    ),
    "each slot's update, every five minutes": (
        {"StartLog": log((at + n, f"slot{n}: Error sending update to collector(s)") for at in (0, 300) for n in range(1, 9))},
        {"collector-unreachable": "STARTD"},
    ),
    "6.6 updates": (
        {"MasterLog": log(repeated("Can't send UPDATE_MASTER_AD to collector cm <192.0.2.1:9618>: Failed", 300))},
        {"collector-unreachable": "collector cm "},
    ),
    "unwritable log": (
        {"MasterLog": log(lives("exited with status 44"))},
        {"disk-full": "STARTD could not write its log", "restart-loop": "status 44"},
    ),
    "dprintf_failure": (
        {
            "dprintf_failure.SCHEDD": "dprintf() had a fatal error in pid 812\nError writing debug log\n"
            " errno: 28 (No space left on device) euid: 0, ruid: 0\n"
        },
        {"disk-full": "SCHEDD could not write its log: No space left"},
    ),
    "full spool": (
        {"SchedLog": log([(0, 'ERROR "write to /var/lib/condor/spool/job_queue.log failed, errno = 28" at line 1 in file a.h')])},
        {"disk-full": "SPOOL", "daemon-crash": "SCHEDD"},
    ),
}  # fmt: skip
HEALTHY = {
    "restarts by an admin": {"MasterLog": log(lives("exited with status 0", 20, 5))},
    "told not to restart": {"MasterLog": log(lives("exited with status 99 (daemon will not restart automatically)"))},
    "killed by the master at shutdown": {
        "MasterLog": log([(0, "Sent SIGQUIT to STARTD (pid 5)"), (300, "The STARTD (pid 5) died due to signal 9")])
    },
    "preen": {"MasterLog": log(repeated("Preen (pid 9) exited with status 1"))},
    "an error that a shadow passes on": {
        "ShadowLog": log([(0, '(1.0) (5): ERROR "Error from slot1@ep1: Oops" at line 1 in file pseudo_ops.cpp')])
    },
    "a worker's error": {
        "MasterLog": log([started(0, 50, "schedd")]),
        "SchedLog": log([(9, '(pid:77) ERROR "Oops" at line 1 in file schedd.cpp')]),
    },
    "a job's arguments": {
        "StarterLog.slot1": log(
            repeated("About to exec /execute/dir_1/a No space left on device; ERROR: Child pid 1 appears hung!")
        )
    },
    "a tool's error": {"ToolLog": log([(0, 'ERROR "Oops" at line 1 in file tool.cpp')])},
    "each slot's one failed signal": {
        "StartLog": log((n * 5, f"slot{n}: Error sending signal to starter, errno = 3 (No such process)") for n in range(8))
    },
    "the schedd's signals to shadows": {
        "SchedLog": log(repeated("Send_Signal: Warning: could not send signal 15 (SIGTERM) to pid 8 (no longer exists)"))
    },
    "two denials": {"SchedLog": log((n, DENIED.format(1)) for n in range(2))},
    "a denial a day": {"SchedLog": log(repeated(DENIED.format(1), 86400))},
    "sessions after a restart": {"SchedLog": log(repeated("DC_AUTHENTICATE: attempt to open invalid session a:1, failing."))},
    "the collector restarts": {"StartLog": log(repeated("Failed to start non-blocking update to <192.0.2.1:9618>.", 5))},
    "the negotiator sees two short restarts": {
        "NegotiatorLog": log((at + n, "Couldn't fetch ads: communication error") for at in (0, 720) for n in (0, 4, 8))
    },
    "the collector restarts three times": {
        "StartLog": log((at + n, "Failed to send update to <192.0.2.1:9618>.") for at in (0, 1200, 2500) for n in (0, 5))
    },
    "each start's first update": {
        "MasterLog": log(
            repeated("** condor_master (CONDOR_MASTER) STARTING UP\nFailed to send update to <192.0.2.1:9618>.", 300)
        )
    },
    "reports to the developers": {
        "CollectorLog": log(repeated("Can't send UPDATE_COLLECTOR_AD to collector (condor.cs.wisc.edu): Failed", 300))
    },
    "a user's home is full": {
        "SchedLog": log(repeated("WriteUserLog: failed to write /home/a/job.log, errno 122 (Disk quota exceeded)"))
    },
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name, tmp_path):
    assert_finds(tmp_path, *FAULTS[name])


@pytest.mark.parametrize("name", HEALTHY)
def test_look_alike(name, tmp_path):
    assert check_texts(tmp_path, HEALTHY[name]) == {}


@pytest.mark.parametrize(
    ("name", "symptom", "cause"),
    [
        ("full spool", "daemon-crash", "disk-full"),
        ("unwritable log", "restart-loop", "disk-full"),
        ("refused by the collector", "collector-unreachable", "access-denied"),
    ],
)
def test_cause(name, symptom, cause, tmp_path):
    found = check_texts(tmp_path, FAULTS[name][0])
    assert found[symptom]["caused_by"] == found[cause]["id"]
