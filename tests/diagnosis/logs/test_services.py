"""daemon-down, credential-failure and slow-dns, as logs show them."""

# Log lines are kept whole.

import pytest

from support.log_rules import Tail, assert_finds, check_logs, log

STARTED = (0, 'Started DaemonCore process "/usr/sbin/condor_startd", pid and pgroup = 61')
STOPPED = [(100, "Sent SIGTERM to STARTD (pid 61)"), (101, "The STARTD (pid 61) exited with status 0")]
OFF = [STARTED, (100, "Handling DAEMON_OFF command for STARTD"), *STOPPED]
DIED = [STARTED, (100, "The STARTD (pid 61) exited with status 1"), (100, "restarting condor_startd in 10 seconds")]
MASTER_EXITS = (102, "**** condor_master (condor_MASTER) pid 30 EXITING WITH STATUS 0")
LATER = {"ap1/SchedLog": log([(5000, "Sent ad to 1 collectors for alice@example.org")])}
SLOW = "WARNING: Saw slow DNS query, which may impact entire system: getnameinfo(192.0.2.9) took 10.013 seconds."
UNKNOWN_CA = [(0, "-Error with certificate at depth: 0"), (0, "  err 20:unable to get local issuer certificate")]
EXPIRED = "SCITOKENS:2:Failed to deserialize scitoken: token verification failed: token expired"


def master(*lines):
    return {"ep1/MasterLog": log(lines)}


FAULTS = {
    "switched off": (master(*OFF), {"daemon-down": "STARTD was switched off"}),
    "switched off in 8.x": (
        master(STARTED, (100, 'Handling daemon-specific command for "startd"'), *STOPPED),
        {"daemon-down": "switched off"},
    ),
    "all switched off": (
        master(STARTED, (100, "Handling admin command DAEMONS_OFF."), *STOPPED),
        {"daemon-down": "switched off"},
    ),
    "cannot be run": (
        master((0, "/usr/sbin/condor_credd: Cannot execute (errno=2, No such file or directory)")),
        {"daemon-down": "CREDD cannot start: the master cannot run /usr/sbin/condor_credd (errno=2"},
    ),
    "never restarted": (
        master(*DIED, (900, 'Started DaemonCore process "/usr/sbin/condor_schedd", pid and pgroup = 9')),
        {"daemon-down": "exited with status 1, and has not been started again"},
    ),
    "the master gives up": (
        master((102, "Another condor_master is running"), (102, MASTER_EXITS[1][:-1] + "1")),
        {"daemon-down": 'The master exited with status 1, after "Another condor_master is running"'},
    ),
    "one node shut down": ({**master(*OFF, MASTER_EXITS), **LATER}, {"daemon-down": "The master was shut down"}),
    "slow look-ups": ({"StartLog": log((n * 60, SLOW) for n in range(3))}, {"slow-dns": "192.0.2.9 blocked STARTD 3"}),
    "an unknown CA": (
        {"StartLog": log([*UNKNOWN_CA, (0, "SSL: library failure: error:0A000086:SSL::certificate verify failed")])},
        {"credential-failure": "unable to get local issuer certificate"},
    ),
    "an unreadable key": (
        {"SchedLog": log([(0, "Error loading private key from file")])},
        {"credential-failure": "key"},
    ),
    "an expired token in a refusal": (
        {
            "SchedLog": log(
                [(0, f"DC_AUTHENTICATE: required authentication of 192.0.2.9 failed: AUTH:1003:No|{EXPIRED}")]
            )
        },
        {"credential-failure": "token expired"},
    ),
}
HEALTHY = {
    "switched on again": master(*OFF, (900, STARTED[1])),
    "started by a later file": {
        **master(*OFF),
        "ep1/StartLog": log([(900, "** condor_startd (CONDOR_STARTD) STARTING UP")]),
    },
    "the excerpt ends before the restart": {**master(*DIED), **LATER},
    "the pool is shut down": master(STARTED, *STOPPED, MASTER_EXITS),
    "the pool is shut down, in two zones": {
        **master(STARTED, *STOPPED, MASTER_EXITS),
        "ap1/MasterLog": log([(3710, MASTER_EXITS[1])]),
    },
    "a pilot ends": {
        **master(STARTED, (100, "The STARTD (pid 61) exited with status 99"), (102, MASTER_EXITS[1][:-1] + "99")),
        **LATER,
    },
    "one slow look-up": {"StartLog": log([(0, SLOW)])},
    "a known host": {"StartLog": log([*UNKNOWN_CA, (0, "Skipping validation error as this is a known host.")])},
    "another method will do": {"SchedLog": log((n * 9, "TOKEN: No token found.") for n in range(9))},
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name, tmp_path):
    assert_finds(tmp_path, *FAULTS[name])


@pytest.mark.parametrize("name", HEALTHY)
def test_look_alike(name, tmp_path):
    assert_finds(tmp_path, HEALTHY[name], {})


@pytest.mark.parametrize("version", ["23", "25"])
def test_real_daemons_that_were_switched_off(failures, version):
    findings = check_logs(*(failures / version).glob("*/MasterLog"))[1]
    found = {(each["kind"], each["severity"], each["host"], each["subject"]) for each in findings}
    assert found == {("daemon-down", "warning", "exec1", "STARTD"), ("daemon-down", "warning", "head", "NEGOTIATOR")}


def test_live_the_processes_tell_whether_a_daemon_is_down():
    assert Tail().feed("MasterLog", log(OFF)).at(900) == ()


def test_live_a_credential_must_fail_again_and_again():
    tail = Tail().feed("SchedLog", log([(0, EXPIRED), (60, EXPIRED)]))
    assert tail.at(61) == ()
    assert set(tail.feed("SchedLog", log([(120, EXPIRED)])).active(121)) == {"credential-failure"}
