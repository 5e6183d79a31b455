from condortop.engine.logs.job_logs import JobLogs
from support.log_rules import START, Tail, events, evicted, executing, log
from support.routing import records_from

HEAD = "head.example.org"


def tell(job_logs, **data):
    return records_from(
        job_logs,
        "key",
        HEAD,
        {
            "type": "fact",
            "fact": "job_logs_state" if "problems" in data else "job_logs",
            "time": START + 2000,
            "data": data,
        },
    )


def piece(job_logs, text, clusters, number=0, offset=0, path="/home/a/job.log", east=0):
    described = {"log": number, "path": path, "clusters": clusters, "text": text, "offset": offset, "modified": START}
    return tell(job_logs, piece=described, zone=[[0, east]])


def loop(job):
    return [each for n in range(3) for each in (executing(n * 60, job), evicted(n * 60 + 30, job))]


def test_an_owner_is_believed_only_about_their_own_jobs():
    forged = events(loop("5.0") + loop("6.0")) + log([(0, "The SCHEDD (pid 5) died due to signal 11")])
    assert {record.job for record in piece(JobLogs(), forged, [5])} == {"5.0"}
    tail = Tail()
    tail.rules.logs.feed(piece(JobLogs(), forged, None, path="/home/a/x.dag.dagman.out"))
    assert tail.at(200) == ()


def test_events_come_once_however_the_log_is_cut_or_read_again():
    job_logs, text = JobLogs(), events(loop("5.0"))
    cut = text.index("\t(0)")
    records = piece(job_logs, text[:cut], [5]) + piece(job_logs, text[cut:], [5], offset=cut)
    assert [record.event.number for record in records] == [1, 4] * 3
    job_logs.start_again("key")
    assert piece(job_logs, text, [5]) == []


def test_times_are_in_the_machine_s_zone():
    assert piece(JobLogs(), events(loop("5.0")), [5], east=3600)[0].time == START - 3600


def test_the_history_alone_shows_a_black_hole():
    def ad(process, host, code, seconds):
        ended = START + process + seconds
        times = {"JobCurrentStartDate": START + process, "CompletionDate": ended, "EnteredCurrentStatus": ended}
        job = {"ClusterId": 1, "ProcId": process, "Owner": "alice", "JobStatus": 4}
        return {**job, **times, "LastRemoteHost": f"slot1@{host}", "ExitCode": code}

    job_logs, tail = JobLogs(), Tail()
    ads = [ad(n, "exec2", 1, 1) for n in range(5)] + [ad(9, "exec1", 0, 15)]
    for _ in range(2):  # as after a reconnection
        tail.rules.logs.feed(tell(job_logs, source="history", ads=ads))
    (finding,) = tail.at(60)
    assert (finding.kind, finding.subject, finding.count) == ("black-hole", "exec2", 5)
    assert "alice" in finding.summary


def test_the_queue_alone_shows_a_hold_and_its_end():
    job_logs, tail = JobLogs(), Tail()
    held = {"ClusterId": 1, "ProcId": 0, "JobStatus": 5, "EnteredCurrentStatus": START, "HoldReasonCode": 34}
    tail.rules.logs.feed(
        tell(job_logs, source="schedd", ads=[{**held, "HoldReason": "over memory limit of 9 megabytes"}])
    )
    assert set(tail.active(10)) == {"memory-hold"}
    tail.rules.logs.feed(
        tell(job_logs, source="schedd", ads=[{**held, "JobStatus": 1, "EnteredCurrentStatus": START + 20}])
    )
    assert tail.active(30) == {}


def test_a_dag_against_the_queue():
    job_logs, tail = JobLogs(), Tail()
    report = log([(1800, "Pending DAG nodes:"), (1800, "  Node render, HTCondor ID 88, status STATUS_SUBMITTED")])
    tail.rules.logs.feed(piece(job_logs, report, None, path="/home/a/x.dag.dagman.out"))
    assert tail.at(2000) == ()
    tail.rules.logs.feed(tell(job_logs, source="schedd", gone=[88]))
    assert "left the queue" in tail.active(2000)["stalled-dag"].summary
    assert tail.active(3400) == {}, "DAGMan no longer reports"


def test_ready_once_the_probe_has_looked_or_failed():
    job_logs = JobLogs()
    assert not job_logs.ready("key")
    tell(job_logs, problems=[["the job history", "Permission denied", "Run as root."]])
    assert job_logs.ready("key")
    assert [(spot.host, spot.what) for spot in job_logs.blind_spots("key")] == [(HEAD, "the job history")]
