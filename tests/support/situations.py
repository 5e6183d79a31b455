"""Brings a file of tests/pool/situations about, and holds condortop to the answer in its second line."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from .pool import SCRIPTS
from .waiting import wait_until

MOST_INCIDENTS = 2
# The situations that hurt jobs, and the place that must be named even when no cause is known.
HURT = {
    "clock-skew": "exec1",
    "execute-unwritable": "exec1",
    "expired-token": "exec1",
    "fills-scratch": "exec1",
    "fw-inbound": "exec1",
    "log-disk-full": "exec1",
    "max-jobs-submitted": "head",
    "never-activated": "head",
    "start-undefined": "head",
    "uid-domain": "exec1",
}


class Situation:
    def __init__(self, name):
        answer = (SCRIPTS / "situations" / f"{name}.sh").read_text().splitlines()[1]
        fields = dict(field.split(": ", 1) for field in answer.removeprefix("# ").split(" | "))
        self.place = HURT.get(name)
        self.version = fields["condor"].partition(".")[0]
        self.node = fields["node"]
        self.ask = fields.get("ask")
        self.words = [word.split(" or ") for word in fields.get("words", "").split(", ")]
        self.is_opened = "opened" in fields
        self.with_node = ["--host", "head", "--host", self.node]


def _missing(words, said):
    return [each for each in words if not any(word.lower() in said.lower() for word in each)]


def assert_right_answer(new_pool, name):
    situation = Situation(name)
    with new_pool(version=situation.version) as pool:
        job = pool.script("situation", name)
        if situation.ask == "check":
            _assert_found(pool, situation)
        elif situation.ask == "why":
            _assert_explained(pool, situation, job)
        else:
            _assert_healthy(pool, situation)


def _assert_found(pool, situation):
    hosts = situation.with_node if situation.is_opened else []
    with ThreadPoolExecutor() as threads:
        watches = [threads.submit(_assert_said, pool, situation.words, *hosts)]
        if situation.place:
            watches.append(threads.submit(_assert_said, pool, [[situation.place]], "--harm-only", *hosts))
    for watch in watches:
        watch.result()


def _assert_said(pool, words, *args):
    done = pool.run("head", sys.executable, SCRIPTS / "watch_for_words.py", json.dumps(words), *args)
    assert done.returncode in (1, 2), done.stdout + done.stderr
    grave = [each for each in json.loads(done.stdout)["findings"] if each["active"] and each["severity"] != "info"]
    explained = [each for each in grave if each["kind"] != "unexplained-error"]
    said = " ".join(f"{each['host']} {each['subject']} {each['summary']}" for each in explained)
    assert _missing(words, said) == [], done.stdout
    assert sum(each["caused_by"] is None for each in grave) <= MOST_INCIDENTS, done.stdout


def _assert_explained(pool, situation, job):
    def is_explained():
        answer = pool.condortop("head", "why", "--json", job).stdout
        print(answer)  # pytest shows it if the wait fails
        return not _missing(situation.words, json.loads(answer)["summary"])

    wait_until(is_explained, timeout=60)


def _assert_healthy(pool, situation):
    """Only a whole watch shows that nothing is raised, so the two run side by side."""
    with ThreadPoolExecutor() as threads:
        views = ([], situation.with_node)
        checks = list(threads.map(lambda hosts: pool.condortop("head", "check", "--for", "60", *hosts), views))
    checks.append(pool.condortop("head", "check", "--logs", "/var/log/condor"))
    for done in checks:
        assert done.returncode == 0, done.stdout
