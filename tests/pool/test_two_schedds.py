"""head runs two schedds. Each has a job 1.0 on exec1: alice's on the first, and bob's on the second."""

import json

import pytest

from support.waiting import CHECK_PAUSE, wait_until

FIRST, SECOND = "head.example.org", "second@head.example.org"


@pytest.fixture(scope="module")
def pool(new_pool, version):
    with new_pool(version=version) as pool:
        pool.site("two-schedds")
        yield pool


def test_why_tells_only_of_the_chosen_job(pool):
    unnamed = pool.condortop("head", "why", "1.0")
    assert unnamed.returncode == 3 and f"{FIRST}, {SECOND}" in unnamed.stderr
    for name, schedd, owner, other in [("head", FIRST, "alice", "bob"), ("second", SECOND, "bob", "alice")]:
        slot = pool.sh("head", f"condor_q -allusers -name {schedd} -af RemoteHost").partition("@")[0]
        story = json.loads(pool.condortop("head", "why", "1.0", "--name", name, "--json").stdout)
        assert (story["schedd"], len(story["attempts"])) == (schedd, 1)
        told = " ".join(each["text"] for each in story["timeline"])
        assert f"for {owner}" in told and other not in told
        starter_logs = {each["source"] for each in story["timeline"] if each["source"].startswith("StarterLog")}
        assert starter_logs == {f"StarterLog.{slot}"}


@pytest.mark.parametrize("node", ["head", "exec2"])
def test_both_queues_are_listed_as_one(pool, node):
    done = pool.condortop(node, "jobs", "--json", "ProcId == 0")
    jobs = json.loads(done.stdout)["jobs"]
    assert done.returncode == 0
    assert {(job["schedd"], job["id"], job["owner"]) for job in jobs} == {
        (FIRST, "1.0", "alice"),
        (SECOND, "1.0", "bob"),
    }
    assert {(job["status"], job["machine"], job["starts"]) for job in jobs} == {("running", "exec1.example.org", 1)}


def test_machines_and_users_count_the_jobs_of_both(pool):
    (machine,) = json.loads(pool.condortop("head", "machines", "--json", "Busy").stdout)["machines"]
    assert {slot["schedd"] for slot in machine["slots"]} == {FIRST, SECOND}
    users = json.loads(pool.condortop("head", "users", "--json").stdout)["users"]
    assert [(user["running"], user["priority"] > 0) for user in users] == [(1, True), (1, True)]


def test_each_stopped_shadow_is_a_finding_of_its_own_schedd(pool):
    def stuck():
        findings = pool.check("head")[1]["findings"]
        found = {each["schedd"]: each["pid"] for each in findings if each["kind"] == "stuck-shadow"}
        return found if len(found) == 2 else None

    sockets = {FIRST: "sock=schedd_", SECOND: "sock=schedd2"}
    pool.sh("head", "pkill -STOP -x condor_shadow")
    try:
        for schedd, pid in wait_until(stuck, "two findings", pause=CHECK_PAUSE).items():
            assert sockets[schedd] in pool.sh("head", f"cat /proc/{pid}/cmdline")
    finally:
        pool.sh("head", "pkill -CONT -x condor_shadow")
