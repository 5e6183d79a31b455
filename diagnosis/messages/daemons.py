"""What daemons write about their own health, from HTCondor 6.6 to 25. The first entry that matches counts."""

from ...model.log import LogKind
from .message import Message, Says

MASTER, STARTD = LogKind.MASTER, LogKind.STARTD
_DAEMONS = ("MASTER", "STARTD", "SCHEDD", "COLLECTOR", "NEGOTIATOR", "SHARED_PORT", "CREDD", "DEFRAG", "HAD")
_HOW = r"(?P<how>(?:exited with status|died due to|died with|died on|was killed because)[^\n]*(?:\s+it was no [^\n]*)?)"
_PEER = r"<?(?P<peer>\[[^\]]+\]|[^\s:<>?]+(?::[0-9a-f:]*:[0-9a-f]+)?)\S*"

# fmt: off
DEATHS = (
    Message(Says.DAEMON_ENDED, "This is an automated email",
            r'"(?P<program>[^"\n]*condor_\w+)(?:\.exe)?"\s+on\s+"[^"]*"\s+' + _HOW,
            'This is an automated email from the Condor system\n"/usr/sbin/condor_startd" on "a" exited with status 4.',
            LogKind.MAIL),
    *(Message(Says.DAEMON_ENDED, literal, r"^\s*The (?P<daemon>[\w.-]+) \(pid (?P<pid>\d+)\) " + _HOW,
              f"The STARTD (pid 61{literal}{rest}", MASTER)
      for literal, rest in ((") exited with status", " 4"), (") died", " due to signal 11 (Segmentation fault)"),
                            (") was killed because", " it was no longer responding"))),
    Message(Says.DAEMON_STARTED, "pid and pgroup = ", r'process "(?P<program>[^"]+)", pid and pgroup = (?P<pid>\d+)',
            'Started DaemonCore process "/usr/sbin/condor_startd", pid and pgroup = 6400', MASTER),
    Message(Says.DAEMON_NOT_STARTED, "failed trying to start", r"failed trying to start (?P<program>[^\n]+)",
            "ERROR: Create_Process failed trying to start /usr/sbin/condor_startd", MASTER),
    Message(Says.DAEMON_NOT_STARTED, ": Cannot execute", r"(?P<program>\S+): Cannot execute(?: \((?P<why>[^\n]*)\))?",
            "/usr/sbin/condor_startd: Cannot execute (errno=2, No such file or directory)", MASTER, ambiguous=True),
    Message(Says.DAEMON_NOT_STARTED, " daemon arguments: ", r"failed to parse (?P<program>\S+) daemon arguments",
            "ERROR: failed to parse STARTD daemon arguments: Unbalanced quote starting here: 'x", MASTER,
            {"why": "its arguments in the configuration do not parse"}),
    Message(Says.DAEMON_TOLD_TO_STOP, "Sent SIG", r"Sent SIG(?:TERM|QUIT|KILL) to (?P<daemon>\S+) \(pid (?P<pid>\d+)",
            "Sent SIGTERM to SCHEDD (pid 7500)", MASTER),
    *(Message(Says.DAEMON_TOLD_TO_STOP, f"Got {signal}", "", f"Got {signal}. Performing shutdown.", MASTER,
              ambiguous=True)
      for signal in ("SIGTERM", "SIGQUIT")),
    Message(Says.STOP_IGNORED, "Timeout for fast shutdown", r"has expired for (?P<daemon>\w+)",
            "Timeout for fast shutdown has expired for STARTD.", MASTER),
    Message(Says.RESTART_PUT_OFF, "restarting ", r"^\s*restarting (?P<program>[^\n]+) in (?P<seconds>\d{1,9}) seconds",
            "restarting /usr/sbin/condor_startd in 521 seconds", MASTER),
    Message(Says.CHILD_HUNG, "appears hung", r"Child pid (?P<pid>\d+) appears hung",
            "ERROR: Child pid 3120 appears hung! Killing it hard."),
    Message(Says.CHILD_HUNG, "successfully killed because", r"[Ss]hadow pid (?P<pid>\d+) successfully killed because",
            "Shadow pid 912 successfully killed because the Shadow was hung.", LogKind.SCHEDD, {"daemon": "SHADOW"}),
    *(Message(Says.STARTING_UP, f"_{name}) STARTING UP", "", f"** condor_{name.lower()} (CONDOR_{name}) STARTING UP",
              given={"daemon": name})
      for name in _DAEMONS),
    *(Message(Says.DAEMON_EXITING, f"(condor_{name}) ", r"EXITING\s+WITH\s+STATUS\s+(?P<status>\d{1,9})",
              f"**** condor_{name.lower()} (condor_{name}) pid 61 EXITING WITH STATUS 1", given={"daemon": name})
      for name in _DAEMONS),
    Message(Says.DAEMON_SWITCHED_OFF, "Handling DAEMON_OFF", r"command for (?P<daemon>\w+)",
            "Handling DAEMON_OFF_FAST command for STARTD", MASTER),
    Message(Says.DAEMON_SWITCHED_OFF, "Handling daemon-specific command", r'for "(?P<daemon>\w+)"',
            'Handling daemon-specific command for "startd"', MASTER),  # until 10, also for condor_on
    Message(Says.DAEMON_SWITCHED_OFF, "DAEMONS_OFF", r"^\s*Handling (?:admin command|\w+ :) DAEMONS_OFF(?!_FLEX)",
            "Handling admin command DAEMONS_OFF_FAST.", MASTER, ambiguous=True),
    Message(Says.DAEMON_SWITCHED_ON, "Handling DAEMON_ON", r"command for (?P<daemon>\w+)",
            "Handling DAEMON_ON command for STARTD", MASTER),
    Message(Says.DAEMON_SWITCHED_ON, "command DAEMONS_ON", "", "Handling admin command DAEMONS_ON.", MASTER),
    Message(Says.START_FORBIDDEN, "START_DAEMONS flag was set", "",
            "START_DAEMONS flag was set to FALSE.  Not starting daemons.", MASTER, {"setting": "START_DAEMONS"}),
    Message(Says.START_FORBIDDEN, "START_MASTER was set", "", "START_MASTER was set to FALSE, shutting down.", MASTER,
            {"setting": "START_MASTER", "daemon": "MASTER"}),
    Message(Says.RESTART_ORDERED, " RESTART", r"^\s*Handling (?:admin command|\w+ :) RESTART",
            "Handling admin command RESTART_PEACEFUL.", MASTER, ambiguous=True),
    Message(Says.RESTART_ORDERED, " was modified", r"condor_master\S* was modified[^\n]*, restarting",
            "/usr/sbin/condor_master was modified (17 != 15), restarting /usr/sbin/condor_master Gracefully.", MASTER),
    Message(Says.RESTART_ORDERED, "Restarting all daemons", "",
            "The system clock jumped 1300 seconds unexpectedly. Restarting all daemons", MASTER),
    *(Message(Says.MASTER_RESTARTS, literal, "", sample, MASTER)
      for literal, sample in (("gone.  Restarting", "All daemons are gone.  Restarting."),
                              ("Restarting master", "Restarting master right away."),
                              ("restarted by systemd", "Systemd services in use, exiting to be restarted by systemd"))),
    Message(Says.OWN_PID, "** PID = ", r"PID = (?P<pid>\d+)", "** PID = 6400 RealUID = 0", detail=True),
    Message(Says.FATAL_ERROR, 'ERROR "',
            r'^\s*ERROR "(?P<why>.*?)(?:"\s+at\s+line\s+\d+\s+in\s+file\s+(?P<file>\S+)|$)',
            'ERROR "Out of memory!" at line 527 in file ./src/condor_utils/classad_log.h'),
    Message(Says.CRASH_DUMP, "Caught signal ",
            r"^\s*Caught signal (?P<signal>\d+): si_code(?:.*?process (?P<pid>\d+) at timestamp (?P<time>\d{1,10}))?",
            "Caught signal 11: si_code=1, si_pid=4, si_uid=0, si_addr=0x4\nStack dump for process 4101 at timestamp 9"),
    Message(Says.CRASH_DUMP, "Stack dump for process",
            r"^\s*Stack dump for process (?P<pid>\d+)(?: at timestamp (?P<time>\d{1,10}))?",
            "Stack dump for process 4101 at timestamp 1722282584 (10 frames)"),
    Message(Says.CRASH_DUMP, "Exception code:", r"Exception code: +\w+ +(?P<exception>\w+)",
            "Exception code: C0000005 ACCESS_VIOLATION", LogKind.CORE),
    Message(Says.CRASH_DUMP, "Intercepting an unhandled exception", "", "Intercepting an unhandled exception."),
)

DISKS = (
    Message(Says.LOG_UNWRITABLE, "dprintf() had a fatal error", r"^\s*dprintf.*? in pid (?P<pid>\d+)",
            "dprintf() had a fatal error in pid 812\nError writing debug log\n errno: 28 (No space left on device)"),
    Message(Says.LOG_UNWRITABLE, " exited with status 44", r"Starter pid (?P<pid>\d+) exited with status 44\b",
            "Starter pid 812 exited with status 44", STARTD, {"daemon": "STARTER"}),
    Message(Says.NO_SPACE, "No space left on device", "",
            "Failed to create /var/lib/condor/spool/12/0: No space left on device (errno 28)"),
    Message(Says.NO_SPACE, "Disk quota exceeded", "",
            "couldn't create dir /var/lib/condor/execute/dir_72: Disk quota exceeded"),
)

STARTERS = (
    Message(Says.STARTER_IGNORES_KILL, "the request to hardkill", r"^\s*starter \(pid (?P<pid>\d+)\) is not",
            "starter (pid 228) is not responding to the request to hardkill its job.", STARTD),
    Message(Says.STARTER_CRASHED, " died on signal ", r"Starter pid \d+ died on signal (?P<signal>4|6|7|8|11)\b",
            "Starter pid 228 died on signal 11 (signal 11 (Segmentation fault))", STARTD),
    Message(Says.SIGNAL_FAILED, "Error sending signal", r"Error sending signals? to starter",
            "Error sending signal to starter, errno = 25 (Inappropriate ioctl for device)", STARTD),
    Message(Says.SIGNAL_FAILED, "Send_Signal: ERROR Connect", r"Connect to (?P<address><[^>]*>)",
            "Send_Signal: ERROR Connect to <192.0.2.31:41210> failed.", STARTD, ambiguous=True),
    Message(Says.SIGNAL_FAILED, "Send_Signal: ERROR sending", r"to pid (?P<pid>\d+)",
            "Send_Signal: ERROR sending signal 3 to pid 5120", STARTD, ambiguous=True),
    Message(Says.SIGNAL_FAILED, "could not send signal",
            r"could not send signal .*? to pid (?P<pid>\d+)(?: \((?P<state>[^)]*)\))?",
            "Send_Signal: Warning: could not send signal 3 (SIGQUIT) to pid 5120 (exited but not reaped)", STARTD,
            ambiguous=True),
    Message(Says.SIGNAL_FAILED, "exited but not yet been reaped", r"send signal \d+ to process (?P<pid>\d+)",
            "Send_Signal: attempt to send signal 3 to process 5120, which has exited but not yet been reaped.", STARTD,
            ambiguous=True),
    Message(Says.SIGNAL_FAILED, "Send_Signal error: kill(", r"kill\((?P<pid>\d+),",
            "Send_Signal error: kill(5120,3) failed: errno=3 No such process", STARTD, ambiguous=True),
)

ACCESS = (
    Message(Says.ACCESS_REFUSED, "PERMISSION DENIED to",
            r"DENIED to (?P<user>.*?) from host " + _PEER + r" for (?:command \d+ \()?(?P<command>[^,()\n]*)\)?"
            r"(?:, access level (?P<level>\w+))?(?:: reason: (?P<why>[^;\n]*))?",
            "PERMISSION DENIED to gsi@unmapped from host 198.51.100.7 for command 60021 (DC_NOP_WRITE), "
            "access level WRITE: reason: WRITE authorization policy contains no matching ALLOW entry"),
    Message(Says.ACCESS_REFUSED, "required authentication of",
            r"required authentication of " + _PEER + r" failed:? ?(?P<methods>[^\n]*)",
            "DC_AUTHENTICATE: required authentication of 198.51.100.20 failed: AUTHENTICATE:1003:Failed to "
            "authenticate with any method|AUTHENTICATE:1004:Failed to authenticate using FS"),
    Message(Says.ACCESS_REFUSED, "valid mapped user name",
            r"authentication of " + _PEER + r" did not result.*?\(\d+ (?P<command>\w+)\)",
            "DC_AUTHENTICATE: authentication of <192.0.2.10:13975> did not result in a valid mapped user name, which "
            "is required for this command (519 QUERY_JOB_ADS_WITH_AUTH), so aborting.",
            given={"why": "it maps to no user"}),
    Message(Says.ACCESS_REFUSED, "limited authorization which",
            r"authentication of " + _PEER + r"\s+was.*?\(\d+\s+(?P<command>\w+)\)",
            "DC_AUTHENTICATE: authentication of <192.0.2.44:40100> was successful but resulted in a limited "
            "authorization which did not include this command (60021 DC_NOP_WRITE), so aborting.",
            given={"why": "the scopes of its token do not include that"}),
    Message(Says.ACCESS_REFUSED, "DC_AUTHENTICATE: authenticate failed", r"authenticate failed:? ?(?P<methods>[^\n]*)",
            "DC_AUTHENTICATE: authenticate failed: AUTHENTICATE:1003:Failed to authenticate with any method"),
    Message(Says.ACCESS_REFUSED, "SCHEDD: authentication failed", r"authentication failed:? ?(?P<methods>[^\n]*)",
            "SCHEDD: authentication failed: AUTHENTICATE:1003:Failed to authenticate with any method", LogKind.SCHEDD),
    Message(Says.ACCESS_REFUSED, "failed to authenticate, aborting", r"^\s*(?P<command>\w+)\(\): failed",
            "actOnJobs(): failed to authenticate, aborting", LogKind.SCHEDD, {"why": "authentication failed"}),
    Message(Says.ACCESS_REFUSED, "DC_AUTHENTICATE: Unable to reconcile", "", "DC_AUTHENTICATE: Unable to reconcile!",
            given={"why": "the two sides' security settings do not agree"}),
    Message(Says.ACCESS_NOT_GIVEN, "required authentication with",
            r"authentication with (?P<peer>.*?) failed(?:, so aborting command (?P<command>\w+))?",
            "SECMAN: required authentication with collector cm.example.org failed, so aborting command "
            "UPDATE_STARTD_AD.", given={"why": "authentication failed"}),
    Message(Says.ACCESS_NOT_GIVEN, 'Received "DENIED" from server', r"from server for user (?P<user>\S+)",
            'SECMAN: FAILED: Received "DENIED" from server for user condor@ep1 using method IDTOKENS.',
            given={"why": "the server answered DENIED"}),
    Message(Says.ACCESS_NOT_GIVEN, "AUTHENTICATE:1003", r"^\s*(?P<methods>AUTHENTICATE:1003.*)",
            "AUTHENTICATE:1003:Failed to authenticate with any method\n"
            "AUTHENTICATE:1004:Failed to authenticate using FS", LogKind.TOOL),
    Message(Says.ACCESS_NOT_GIVEN, "ERROR: AUTHENTICATE:1003", r"(?P<methods>AUTHENTICATE:1003[^\n]*)",
            "ERROR: AUTHENTICATE:1003:Failed to authenticate with any method|AUTHENTICATE:1004:Failed to "
            "authenticate using SSL"),
)

COLLECTORS = (
    *(Message(Says.COLLECTOR_FAILED, literal, r"update to (?P<collector>[^\n]*?)\.?\s*$", f"{literal} <192.0.2.1:9>.")
      for literal in ("Failed to start non-blocking update to", "Failed to send non-blocking update to",
                      "Failed to send update to")),
    Message(Says.COLLECTOR_FAILED, "connection to CCB server", r"connection to CCB server (?P<collector>\S+) failed",
            "CCBListener: connection to CCB server cm1.example.org:9868 failed; will try to reconnect in 60 seconds."),
    Message(Says.COLLECTOR_FAILED, "connection to collector", r"connection to collector (?P<collector>\S+) failed",
            "ERROR: SECMAN:2003:TCP connection to collector cm2.example.org:9868 failed."),
    Message(Says.COLLECTOR_FAILED, "Can't send UPDATE_", r"_AD to collector \(?(?P<collector>[^\s)]+?)\)?:?(?:\s|$)",
            "Can't send UPDATE_MASTER_AD to collector cm.example.org <192.0.2.1:9618>: Failed to send UDP update"),
    Message(Says.COLLECTOR_FAILED, "Error sending update to", r"to (?:the )?collector(?: (?P<collector>[^\s:]+))?",
            "Error sending update to collector(s)"),
    Message(Says.COLLECTOR_FAILED, "update command to collector", r"Failed to send (?:TCP|UDP) update",
            "Failed to send TCP update command to collector"),
    Message(Says.COLLECTOR_FAILED, "Can't resolve collector", r"Can't resolve collector (?P<collector>[^\s;]+)",
            "Can't resolve collector cm.example.org; skipping update", given={"why": "its name does not resolve"}),
    Message(Says.COLLECTOR_FAILED, "Failing attempt to update or invalidate", r"daemon name is '(?P<collector>[^']*)'",
            "Failing attempt to update or invalidate collector ad because of missing daemon address (probably an "
            "unresolved hostname; daemon name is 'cm.example.org').", given={"why": "its name does not resolve"}),
    Message(Says.COLLECTOR_FAILED, "Couldn't fetch ads", "", "Couldn't fetch ads: communication error"),
    Message(Says.COLLECTOR_FAILED, "Couldn't contact the condor_collector", r"collector on (?P<collector>\S+?)\.?$",
            "Error: Couldn't contact the condor_collector on cm.example.org."),
    Message(Says.CONNECT_FAILED, "attempt to connect to", r"attempt to connect to \S+ failed: (?P<why>[^(.\n]*)",
            "attempt to connect to <192.0.2.21:9868> failed: Connection refused (connect errno = 111)."),
)

DNS = (
    Message(Says.SLOW_DNS, "Saw slow DNS query",
            r"\w+\((?P<name>[^)\s]{1,255})\)\s+took\s+(?P<seconds>\d{1,9}(?:\.\d+)?)",
            "WARNING: Saw slow DNS query, which may impact entire system: getaddrinfo(cm.example.org) took 4.1 "
            "seconds."),
)
# fmt: on
