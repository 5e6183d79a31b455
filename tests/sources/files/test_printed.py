"""What people paste from a terminal, with no log around it. The texts are made up, in the tools' formats."""

import pytest

from condortop.cli.main import main
from support.log_files import quoted, read, wrapped, write
from support.log_rules import check_logs

NO_FILE = "Failed to open '/data/run/out.7' as standard output: No such file or directory (errno 2)"
MEMORY = "Error from slot1_3@ep2.example.org: Job has gone over cgroup memory limit of 2048 megabytes."
PS_AUX = "USER PID %CPU %MEM VSZ RSS TTY STAT START TIME COMMAND\n"
UNEXPLAINED = "unexplained-error"

# Each with the kind that it gives, and words of its summary.
FAULTS = {
    "no schedd": (
        "$ condor_q\nError: \n\nExtra Info: You probably saw this error because the condor_schedd is not running on\n"
        "the machine you are trying to query.\n",
        UNEXPLAINED,
        "condor_schedd is not running",
    ),
    "no address": ("ERROR: Can't find address of local schedd\n", UNEXPLAINED, "address of local schedd"),
    "fetch": (
        "-- Failed to fetch ads from: <192.0.2.10:9618?sock=schedd> : ap1.example.org\n"
        "SECMAN:2007:Failed to end classad message.\n",
        UNEXPLAINED,
        "SECMAN:2007",
    ),
    "cedar": (
        "[bob@ap1 ~]$ condor_status\nError: communication error\nCEDAR:6001:Failed to connect to <192.0.2.1:9618>\n"
        "Error: Couldn't contact the condor_collector on cm.example.org.\n",
        "collector-unreachable",
        "cm.example.org",
    ),
    "glued to progress": (
        'Submitting job(s).ERROR: Can\'t open "/home/bob/in.dat"  with flags 00 (No such file or directory)\n',
        UNEXPLAINED,
        "in.dat",
    ),
    "submit file": (
        "Submitting job(s)\nERROR: on Line 7 of submit file: \nERROR: Parse error in expression: \n\tRank = (((\n",
        UNEXPLAINED,
        "Rank = (((",
    ),
    "in a sentence": (
        'Hi, condor_rm only says "ERROR: Failed to connect to local queue manager" today. Why?\n',
        UNEXPLAINED,
        "local queue manager",
    ),
    "python": (
        'Traceback (most recent call last):\n  File "go.py", line 4, in <module>\n    schedd = htcondor.Schedd()\n'
        "htcondor.HTCondorLocateError: Unable to locate local daemon\n",
        UNEXPLAINED,
        "Unable to locate local daemon",
    ),
    "configuration": (
        "$ condor_master\nConfiguration Error Line 12 while reading config source /etc/condor/config.d/50-site\n",
        UNEXPLAINED,
        "Line 12",
    ),
    "any output of a tool": (
        "$ condor_ping -verbose WRITE\nWRITE failed!\n",
        UNEXPLAINED,
        "WRITE failed",
    ),
    "library": (
        "condor_q: error while loading shared libraries: libcondor_utils.so: cannot open shared object file\n",
        UNEXPLAINED,
        "libcondor_utils.so",
    ),
    "line without its time": (
        "The startd's log is full of\n\nslot1: Can't create directory /scratch/execute/dir_77: Read-only file system\n",
        UNEXPLAINED,
        "Read-only",
    ),
    "analysis without a match": (
        "$ condor_q -better-analyze 12.0\n012.000:  Run analysis summary ignoring user priority.  Of 40 machines,\n"
        "     40 are rejected by your job's requirements\n      0 are able to run your job\n\n"
        "WARNING:  Be advised:\n   No machines matched the jobs's constraints\n",
        UNEXPLAINED,
        "No machines matched",
    ),
    "analysis of a held job": (
        f"-- Schedd: ap1.example.org : <192.0.2.10:9618?...\n077.003:  Job is held.\n\nHold reason: {MEMORY}\n",
        "memory-hold",
        "77.3",
    ),
    "long ad": (
        f'$ condor_q -l 31.2\nClusterId = 31\nHoldReason = "{NO_FILE}"\nHoldReasonCode = 7\nProcId = 2\n',
        "exec-failure",
        "31.2",
    ),
    "only the attribute": (f'HoldReason = "{MEMORY}"\n', "memory-hold", "2048"),
    "autoformat": (f"$ condor_q -af:j HoldReason\n88.0 {MEMORY}\n", "memory-hold", "88.0"),
    "autoformat of any reason": (
        "$ condor_q 90.0 -af HoldReason\nJob exceeded the site's limit of 72 hours\n",
        "job-held",
        "72 hours",
    ),
    "a reason alone": (
        f"This is all that I was told:\n\nError from slot1@ep3.example.org: {NO_FILE}\n",
        "exec-failure",
        "out.7",
    ),
    "rows without heading": (f"  55.0   bob    11/3  08:15 {MEMORY}\n", "memory-hold", "55.0"),
    "rows with codes": (f"$ condor_q -hold-codes\n55.1  bob  11/3  08:15 34/0 {MEMORY}\n", "memory-hold", "55.1"),
    "removal": (
        "$ condor_history -l 9.0 | grep Remove\n"
        "RemoveReason = \"The system macro SYSTEM_PERIODIC_REMOVE expression 'x > 1' evaluated to TRUE\"\n",
        "job-removed",
        "9.0",
    ),
    "grep -A1": (
        "job.log:012 (004.000.000) 2025-04-14 09:00:00 Job was held.\n"
        f"job.log-\t{MEMORY}\n--\n"
        "job.log:012 (004.001.000) 2025-04-14 09:00:09 Job was held.\n"
        f"job.log-\t{MEMORY}\n",
        "memory-hold",
        "2048",
    ),
    "zombie starter": (
        PS_AUX + "condor 812 0.0 0.0 0 0 ? Zs Apr02 0:01 [condor_starter] <defunct>\n",
        "zombie-starter",
        "812",
    ),
    "tree": (
        PS_AUX + "condor 700 0.0 0.1 5100 900 ? Ss Apr02 0:09  \\_ condor_startd -f\n"
        "condor 812 0.0 0.1 5100 900 ? Ss Apr02 0:01      \\_ condor_starter -f -a slot1 ap1\n"
        "bob 815 3.0 0.0 0 0 ? ZNs Apr02 9:01          \\_ [model] <defunct>\n",
        "stuck-starter",
        "model (pid 815)",
    ),
    "stopped daemon": (
        PS_AUX + "condor 700 0.0 0.1 5100 900 ? Ts Apr02 0:09 condor_schedd -f\n",
        "hung-daemon",
        "schedd",
    ),
}
HEALTHY = {
    "own hold": "$ condor_q -hold\n 5.0 bob 4/13 21:04 via condor_hold (by user bob)\n",
    "busy job": "  PID USER PR NI VIRT RES SHR S %CPU %MEM TIME+ COMMAND\n"
    " 2217 bob 30 10 51200 10100 8800 R 99.7 0.5 58:12.40 solver\n"
    " 2210 condor 20 0 51200 10100 8800 S 0.3 0.5 0:02.40 condor_starter\n",
    "a job's own zombie": "condor 10 1 0 10:14 ? 00:00:01 condor_starter -f\nbob 11 10 0 10:14 ? 00:00:31 sh\n"
    "bob 12 11 0 10:14 ? 00:00:00 [cp] <defunct>\n",
}
NOT_HTCONDORS = {
    "compiler": "ERROR: could not build wheels\nerror: command 'gcc' failed with exit status 1\n",
    "prose": "My HTCondor jobs fail and I cannot see why. Is it an error of mine?\n",
    "ps": PS_AUX + "bob 815 3.0 0.0 0 0 ? Z Apr02 9:01 [model] <defunct>\n",
    "java": "10/07/14 14:20:27 WARN store.Client: Could not get block locations\n",
}


@pytest.mark.parametrize("mess", [str, quoted], ids=["plain", "quoted"])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_told(tmp_path, name, mess):
    text, kind, words = FAULTS[name]
    code, findings = check_logs(write(tmp_path / "paste.txt", mess(text)))
    told = [each["kind"] for each in findings if words in f"{each['subject']} {each['summary']}"]
    assert code in (1, 2) and told, findings
    assert told[0] == kind


@pytest.mark.parametrize("width", [60, 72, 80])
def test_a_wrapped_reason_is_whole(tmp_path, width):
    text = f"The job is held.\n\nHold reason: Error from slot1@ep3.example.org: {NO_FILE}\n\nThanks\n"
    (record,) = read(write(tmp_path / "paste.txt", wrapped(text, width))).records
    assert (record.event.attributes["HoldReason"], record.line) == (f"Error from slot1@ep3.example.org: {NO_FILE}", 3)


@pytest.mark.parametrize("name", HEALTHY)
def test_what_is_healthy_raises_nothing(tmp_path, name):
    assert check_logs(write(tmp_path / "paste.txt", HEALTHY[name])) == (0, [])


@pytest.mark.parametrize("name", NOT_HTCONDORS)
def test_other_text_is_refused(tmp_path, capsys, name):
    assert main(["check", "--logs", str(write(tmp_path / "paste.txt", NOT_HTCONDORS[name]))]) == 3
    assert "No HTCondor log record" in capsys.readouterr().out


def test_a_jobs_own_errors_in_a_folder_of_logs_are_not_htcondors(tmp_path):
    write(tmp_path / "StartLog", "04/14/25 09:00:00 slot1: Changing activity: Idle -> Busy\n")
    stderr = write(tmp_path / "job.err", "ERROR: no table in /var/lib/condor/execute/dir_5\n")
    assert check_logs(tmp_path) == (0, [])
    assert check_logs(stderr)[0] == 1, "unless the file is given by name"
