"""What asking a starter on a closed machine may conclude, from a real StarterLog."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from condortop.probe.base.refusal import Refusal
from condortop.probe.pool.starter_address import Logged
from condortop.probe.steps import liveness, nodes
from condortop.probe.steps.asking import Listed

LOG = (Path(__file__).parents[1] / "diagnosis/logs/real/admin/exec1/StarterLog.slot1_1").read_bytes()
AT_THE_EXIT = LOG[: LOG.index(b"\n", LOG.index(b"Process exited"))] + b"\n"
WHILE_IT_RUNS = LOG[: LOG.index(b"\n", LOG.index(b"Create_Process succeeded"))] + b"\n"
STARTD = Listed("exec1", "exec1", "<192.0.2.11:9618?sock=startd_30_7856>")
RUN = {"job": "1.0", "slot": "slot1_1@exec1", "uploading": False, "reported": None}
CONTEXT = SimpleNamespace(installation=lambda: None)


@pytest.fixture
def node(monkeypatch):
    node = SimpleNamespace(log=WHILE_IT_RUNS, answers=True, slots=[["slot1_1@exec1", "1.0"]], masters=[], fetched=[])

    def find(master, *_):
        node.fetched.append(master)
        if node.log is None:
            raise Refusal("its master does not hand out its logs")
        return Logged("<192.0.2.11:9618?sock=slot1_1_61_badc_1>", "", 0, node.log, True)

    stand_ins = {
        "AddressFinder": lambda *_, **__: SimpleNamespace(find=find),
        "listed_daemons": lambda _, __, kind, ___: [STARTD] if kind == "Machine" else node.masters,
        "ask": lambda *_: SimpleNamespace(rows=lambda: node.slots),
        "greet": lambda *_: SimpleNamespace(ok=node.answers, out="STARTER", timed_out=not node.answers),
        "is_site_account": lambda _: True,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(liveness, name, stand_in)
    return node


@pytest.mark.parametrize(
    ("there", "in_the_queue", "verdict"),
    [
        ({}, {}, "answered"),
        ({"slots": [["slot1@exec1", None]]}, {}, "empty"),
        ({"log": None}, {"reported": 200}, "reported"),
        ({"log": None}, {"reported": 400}, "doubt"),
        ({"log": None}, {}, "doubt"),
        ({}, {"uploading": True}, "doubt"),
        ({"log": AT_THE_EXIT}, {"reported": 5}, "doubt"),
        ({"answers": False}, {"reported": 5}, "doubt"),
        ({"slots": []}, {"reported": 5}, "doubt"),
    ],
)
def test_only_a_living_starter_of_a_running_job_is_vouched_for(node, there, in_the_queue, verdict):
    vars(node).update(there)
    assert [each["verdict"] for each in liveness.vouch_for(CONTEXT, "head", [RUN | in_the_queue])] == [verdict]


def test_the_log_is_fetched_from_a_master_that_has_a_name_of_its_own(node):
    node.masters = [Listed("exec1", "boss@exec1", "")]
    liveness.vouch_for(CONTEXT, "head", [RUN])
    assert node.fetched == ["boss@exec1"]


def test_a_machine_whose_starter_has_fallen_silent_since_the_plan_is_not_drained(node, monkeypatch):
    node.answers = False
    busy = {"Name": "slot1_1@exec1", "State": "Claimed", "Activity": "Busy", "JobId": "1.0"}
    monkeypatch.setattr(nodes, "ask", lambda *_: SimpleNamespace(ads=lambda: [busy]))
    monkeypatch.setattr(nodes, "command", lambda *argv: pytest.fail(f"{argv} was run"))
    order = {"most_jobs": {}, "finish_jobs": False, "seen_to": [], "gives_up_results": False, "reason": ""}
    with pytest.raises(Refusal, match="may have ended since the plan"):
        nodes._NodeControl(CONTEXT, "head", "exec1", STARTD).drain(order)
