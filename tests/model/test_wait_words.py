from typing import get_args

import pytest

from condortop.model.wait import WaitTarget
from condortop.model.wait_words import stack_text, upload_destination, wait_phrase

NFS = {"path": "/data", "type": "nfs4", "source": "nas:/x"}
CAT = {"others": [{"pid": 7, "name": "cat", "state": "S"}], "other_count": 1}
CROWD = {"others": [{"pid": 7, "name": "{0}", "state": "T"}, {"pid": 8}], "other_count": 5}
PHRASES = [
    ("signal", {}, "for a signal"),
    ("thread", {"thread": 9}, "for a lock or another thread (thread 9)"),
    ("timer", {}, "for a timer"),
    ("events", {}, "for events"),
    ("child", {}, "for its child"),
    ("child", CROWD, "for its child {0} (pid 7, stopped), pid 8 and 3 more"),
    ("file", {"name": "/a", "kernel_function": "io_schedule"}, "on /a [io_schedule]"),
    ("file", {"name": "/data/a", "mount": NFS}, "on /data/a, on the mount /data (nfs4, nas:/x)"),
    ("descriptor", {"name": "3"}, "on descriptor 3"),
    ("suspected_mount", {"mount": NFS, **CAT}, "probably on the mount /data (nfs4, nas:/x), served by cat (pid 7)"),
    ("lock", {"name": "/a", **CAT}, "for a lock on /a, held by cat (pid 7)"),
    ("pipe", CAT, "on a pipe, with cat (pid 7) at the other end"),
    ("pipe", {"name": "/a"}, "on the named pipe /a"),
    ("unopened_pipe", {"name": "/a"}, "on the named pipe /a, whose other end nobody has opened"),
    ("listening_port", {"name": "80"}, "for a connection to port 80"),
    ("connection", {"name": "h:1", "connecting": True}, "on the connection to h:1, which is not being accepted"),
    ("connection", {"name": "h:1", "unsent": 4096}, "on the connection to h:1, which has not taken 4,096 bytes"),
    ("connection", {"name": "h:1", "connecting": False, "unsent": 0}, "on the connection to h:1"),
    ("local_socket", {"name": "/s"}, "on the socket /s"),
    ("local_socket", CAT, "on a local socket, with cat (pid 7) at the other end"),
    ("socket", {}, "on a socket"),
]


@pytest.mark.parametrize(("target", "fields", "words"), PHRASES)
def test_a_targets_phrase(target, fields, words):
    assert wait_phrase({"call": "read", "target": target, **fields}) == f"in read {words}"


def test_every_target_is_tried():
    assert {target for target, _, _ in PHRASES} == set(get_args(WaitTarget))


def test_a_wait_of_which_little_is_known():
    assert wait_phrase(None) == ""
    assert wait_phrase({"kernel_function": "do_sys_poll"}) == "in the kernel [do_sys_poll]"
    assert wait_phrase({"call": 3}) == "in system call 3"


def test_an_uploads_destination():
    assert upload_destination("http://h/a", ["h:1", "h:2"]) == "http://h/a (h:1, h:2)"
    assert upload_destination(None, ["h:1"]) == "h:1"
    assert upload_destination(None, []) == "an unknown place"


def test_a_stack_report_counts_equal_samples():
    report = {"name": "sh", "pid": 7, "job": "1.0", "taken": "noon", "state": "S", "waits": {"call": "read"}}
    report |= {"idle_seconds": 1200.2, "read_only": False, "tool": "gdb", "samples": ["#0 a\n#1 b"] * 2}
    assert stack_text({**report, "problem": "It has ended.", "kernel_stack": ["pipe_read"]}) == (
        "sh (pid 7, job 1.0) at noon: asleep.\nIt waits in read.\nIt last ran 1,200 s ago.\n\n"
        "2 of 2 samples, by gdb:\n  #0 a\n  #1 b\n\nNo more samples. It has ended.\n\nIn the kernel:\n  pipe_read\n"
    )
