"""Stuck starters on the real pool: cured by command and by keys, and left alone when a guard says so."""

import json

import pytest

from support.acting import (
    ANSWER,
    DIRECT,
    EXECUTE,
    RESCUE,
    has_no_signal_pending,
    job_attribute,
    run_sleeper,
    state_of,
    take_remedy,
)
from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until


@pytest.fixture(scope="module")
def spinning(new_pool):
    """One pool for all: once its startd has been made able to spin, so can every later starter."""
    with new_pool() as pool:
        yield pool, pool.fault("spinning-starter")


@pytest.fixture
def cured(spinning):
    """The same pool without its first stuck starter, whichever tests have run."""
    pool, starter = spinning
    if state_of(pool, starter):
        assert pool.condortop("exec1", "kill", starter, "--yes").returncode == 0
    return pool


def another_stuck_starter(pool, signal):
    script = f'echo "{ANSWER}" | tee result.txt; until [ -e finish ]; do sleep 0.2; done'
    job, starter = run_sleeper(pool, script=script, lines=['transfer_output_remaps = "result.txt=$(Cluster).result"'])
    pool.sh("exec1", f"kill -{signal} {starter}; touch {EXECUTE}/dir_{starter}/finish")
    wait_until(lambda: pool.run("exec1", "pgrep", "-r", "Z", "-P", starter).stdout)
    return job, starter


def assert_rescued_and_freed(pool, job, starter, folder=RESCUE):
    assert state_of(pool, starter) == ""
    for name in ("result.txt", "_condor_stdout"):
        assert pool.run("exec1", "sh", "-c", f"cat {folder}/job-{job}-*/files/{name}").stdout == ANSWER + "\n"
    assert f"{job} Busy" not in pool.sh("exec1", f"{DIRECT} -af JobId Activity")
    assert job_attribute(pool, job, "JobStatus") == "5"
    assert f"exec1.example.org:{folder}/job-{job}-" in job_attribute(pool, job, "HoldReason")


def assert_delivered_by_its_only_run(pool, job):
    cluster = int(job.partition(".")[0])
    wait_until(lambda: ANSWER in pool.run("head", "cat", f"/home/alice/{cluster}.result").stdout, "the job's output")
    assert pool.sh("head", f"grep -c '^001 ({cluster:03}' /home/alice/job.log") == "1"


class TestGuardsThenTheKill:
    """In order: every refusal leaves the starter for the next test, and the last one kills it."""

    @pytest.fixture(scope="class")
    def stuck(self, spinning):
        pool, starter = spinning
        pool.sh(
            "exec1",
            f"""renice -n 19 {starter}; cd {EXECUTE}/dir_{starter}
            ln -s /etc/shadow soft; ln -s /etc etc; ln /etc/shadow hard
            mkfifo fifo; mkdir .condor_creds; echo token >.condor_creds/scitokens.use
            head -c 3000000 /dev/urandom >big; chown alice: big; chmod 4755 big; touch -d 2020-02-02 big""",
        )
        return spinning

    @staticmethod
    def refused(stuck, *args, user="root", node="exec1"):
        pool, starter = stuck
        done = pool.condortop(node, *args, user=user)
        assert done.returncode != 0, done.stdout
        assert state_of(pool, starter) == "R"
        assert has_no_signal_pending(pool, starter)
        assert pool.sh("exec1", f"cat {EXECUTE}/dir_{starter}/result.txt") == ANSWER
        assert job_attribute(pool, "1.0", "JobStatus") == "2"
        return done.stderr

    def test_a_dry_run_shows_host_cost_size_and_steps(self, stuck):
        pool, starter = stuck
        done = pool.condortop("exec1", "kill", starter, "--dry-run", "--yes")
        assert done.returncode == 0
        for words in ("exec1.example.org", "1 job of alice", "2.9M in", "free)", "1. Rescue", "2. Hold", "SIGKILL"):
            assert words in done.stdout
        assert state_of(pool, starter) == "R"
        assert pool.sh("exec1", "ls /var/lib/condortop | grep -v ^unanswered || true") == ""

    def test_without_a_terminal_it_takes_yes(self, stuck):
        assert "--yes" in self.refused(stuck, "kill", stuck[1])

    def test_at_a_terminal_enter_alone_declines(self, stuck):
        pool, starter = stuck
        with Terminal(pool.argv("exec1", CONDORTOP, "kill", starter)) as terminal:
            terminal.shows("Go ahead?")
            terminal.press("Enter")
            terminal.shows("Cancelled", "[exit 1]")
        assert state_of(pool, starter) == "R"

    def test_bob_is_told_which_right_he_lacks(self, stuck):
        assert "--sudo" in self.refused(stuck, "kill", stuck[1], "--yes", "--no-rescue", user="bob")
        assert "--sudo" in self.refused(stuck, "restart", "startd", "--yes", "--no-rescue", user="bob")

    def test_read_only_as_an_option_and_as_a_site_setting(self, stuck):
        pool, starter = stuck
        assert "read-only" in self.refused(stuck, "kill", starter, "--yes", "--read-only")
        pool.sh("exec1", "echo 'read_only = true' >/tmp/site.toml")
        assert "read_only" in self.refused(stuck, "kill", starter, "--yes", "--config", "/tmp/site.toml")

    def test_a_full_rescue_disk(self, stuck):
        pool, starter = stuck
        pool.sh("exec1", "mkdir /small /few; mount -t tmpfs -o size=1m x /small; mount -t tmpfs -o nr_inodes=8 x /few")
        assert "free" in self.refused(stuck, "kill", starter, "--yes", "--rescue", "/small")
        # This one has room by the plan's measure, and fails halfway.
        self.refused(stuck, "kill", starter, "--yes", "--rescue", "/few")
        assert pool.sh("exec1", "find /small /few -mindepth 1") == ""

    def test_a_rescue_folder_inside_execute(self, stuck):
        pool, starter = stuck
        pool.sh("exec1", f"ln -s {EXECUTE} /tmp/elsewhere")
        assert "HTCondor empties" in self.refused(stuck, "kill", starter, "--yes", "--rescue", "/tmp/elsewhere/x")

    def test_only_htcondors_processes(self, stuck):
        pool, _ = stuck
        pretend = "cp /bin/sleep condor_starter; ./condor_starter 600 >/dev/null 2>&1 & echo $!"
        bystanders = [pool.sh("exec1", "cd /tmp; " + pretend), pool.sh("exec1", pretend, user="bob")]
        for pid in (1, *pool.pids("exec1", "sshd"), *bystanders):
            assert "not one of HTCondor's" in self.refused(stuck, "kill", pid, "--yes")
            assert state_of(pool, pid) == "S"

    def test_a_wrong_name_to_confirm(self, stuck):
        assert "exec2" in self.refused(stuck, "kill", stuck[1], "--yes", "--confirm", "exec2")

    def test_the_kill_from_head_saves_the_results_and_nothing_else(self, stuck):
        pool, starter = stuck
        _, other = run_sleeper(pool)
        original = pool.sh("exec1", f"sha256sum <{EXECUTE}/dir_{starter}/big")
        done = pool.condortop("head", "kill", starter, "--host", "exec1", "--yes", "--rescue", "/srv/saved")
        assert done.returncode == 0, done.stdout + done.stderr
        assert "exited with status 0" in done.stdout
        assert_rescued_and_freed(pool, "1.0", starter, "/srv/saved")
        assert state_of(pool, other) == "S"
        assert pool.sh("exec1", "sha256sum </srv/saved/$(ls /srv/saved)/files/big") == original
        assert pool.sh("exec1", "stat -c '%U %a %y' /srv/saved/*/files/big").startswith("alice 755 2020-02-02")
        assert pool.run("exec1", "grep", "-RlE", "^(root:|token$)", "/srv/saved").stdout == ""
        assert pool.run("exec1", "ls", "/srv/saved", user="alice").returncode != 0

        command = next(line for line in done.stdout.splitlines() if "condortop deliver" in line)
        assert pool.condortop("head", *command.split()[1:], "--yes").returncode == 0
        assert pool.sh("head", "cat result.txt", user="alice") == ANSWER

        last = json.loads(pool.sh("exec1", "tail -1 /var/lib/condortop/audit.log"))
        assert (last["outcome"], last["user"], last["from"]) == ("done", "root", "192.0.2.10")


def test_two_keys_cure_a_spinning_starter(cured):
    pool = cured
    other_job, other = run_sleeper(pool)
    job, starter = another_stuck_starter(pool, 40)
    with Terminal(pool.argv("exec1", CONDORTOP), 80, 24) as terminal:
        take_remedy(terminal, "stuck-starter", ["1 job of alice"], ["is free", "exited with status 0"])
        terminal.press("Enter")
        wait_until(lambda: "Rescued" not in terminal.screen())
        terminal.press("A")
        terminal.shows("Audit log", f"Kill the starter of job {job}")
    assert_rescued_and_freed(pool, job, starter)
    assert (state_of(pool, other), job_attribute(pool, other_job, "JobStatus")) == ("S", "2")


def test_a_spinning_starter_is_killed_from_heads_screen(cured):
    pool = cured
    job, starter = another_stuck_starter(pool, 40)
    with Terminal(pool.argv("head", CONDORTOP, "exec1")) as terminal:
        take_remedy(terminal, "stuck-starter", [], ["is free"])
    assert_rescued_and_freed(pool, job, starter)


def test_a_frozen_starter_is_only_continued_by_kill_under_sudo(cured):
    pool = cured
    job, starter = another_stuck_starter(pool, "STOP")
    pool.sh("exec1", "echo 'bob ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/bob")
    done = pool.condortop("exec1", "kill", starter, "--yes", "--sudo", user="bob")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SIGCONT" in done.stdout and "SIGKILL" not in done.stdout
    assert_delivered_by_its_only_run(pool, job)
    assert json.loads(pool.sh("exec1", "tail -1 /var/lib/condortop/audit.log"))["sudo_user"] == "bob"


def test_the_remedy_for_a_frozen_starter_loses_no_job(cured):
    pool = cured
    job, _ = another_stuck_starter(pool, "STOP")
    with Terminal(pool.argv("exec1", CONDORTOP)) as terminal:
        take_remedy(terminal, "stuck-starter", ["No job is stopped", "SIGCONT"], ["Rescued"])
    assert_delivered_by_its_only_run(pool, job)
