import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from condortop.model.job_key import JobKey
from condortop.model.job_status import JobStatus
from condortop.model.slot import SlotKind
from condortop.probe.condor.ads import LONGEST_TEXT, read_rows
from condortop.probe.pool import slots as pool_slots
from condortop.sources.pool.facts import PoolFacts, watch_args
from condortop.sources.pool.slots import total
from condortop.sources.recording.frames import Frame, Heard
from condortop.sources.recording.reader import RecordingReader
from condortop.sources.recording.writer import RecordingWriter
from condortop.sources.redaction import redact_message
from support.ads import EXEC1, EXEC2, HEAD, Ads, deliver, table
from support.needs import bindings

ASKED = watch_args(None, None, 10, 60)
SLOT_COLUMNS = ASKED["slot_columns"], ASKED["startd_columns"]


def test_a_captured_pool():
    pool = Ads().pool
    assert pool.complete
    assert not pool.blind_spots
    assert [slot.name for slot in pool.machines[EXEC1].slots] == ["slot1", "slot1_1", "slot1_2", "slot1_3"]
    slot = pool.machines[EXEC1].slot("slot1_3")
    assert (slot.kind, slot.parent, slot.job, slot.submit_host) == (SlotKind.DYNAMIC, "slot1", "2.3", HEAD)
    assert pool.totals[:4] == (10, 7, 16, 7)
    assert {user: share.slots for user, share in pool.users.items()} == {"alice@example.org": 7, "bob@example.org": 1}
    assert [pool.count(each) for each in (JobStatus.RUNNING, JobStatus.IDLE, JobStatus.HELD)] == [7, 2, 1]
    assert "answer.txt" in pool.job(JobKey(HEAD, "4.0")).hold_reason
    assert (pool.job(JobKey(HEAD, "5.0")).slot, pool.job(JobKey(HEAD, "5.0")).host) == ("slot1_5", EXEC2)


def test_the_pool_is_complete_only_when_collector_and_schedd_have_both_spoken():
    messages = Ads().messages
    for left_out in ("pool_queue", "pool_round"):
        facts = PoolFacts()
        for message in messages:
            if message["fact"] != left_out:
                deliver(facts, message)
        assert not facts.pool.complete


def test_only_what_changed_is_a_new_object():
    ads = Ads()
    before = ads.pool
    assert ads.pool is before
    ads.remove(f"slot1_5@{EXEC2}")
    assert ads.pool.machines[EXEC1] is before.machines[EXEC1]
    assert len(before.machines[EXEC2].slots) == len(ads.pool.machines[EXEC2].slots) + 1
    assert "bob@example.org" not in ads.pool.users


def test_a_queue_shows_whole_looks_only_and_outlasts_a_failure():
    ads = Ads()
    ads.send("pool_jobs", schedd=HEAD, gone=["5.0"])
    ads.send("pool_queue", schedd=HEAD, why="Failed to fetch ads")
    assert ads.pool.job(JobKey(HEAD, "5.0"))
    assert [(spot.host, spot.what) for spot in ads.pool.blind_spots] == [(HEAD, "the job queue")]
    ads.read_queue()
    assert not ads.pool.job(JobKey(HEAD, "5.0"))
    assert not ads.pool.blind_spots
    assert [job.id for job in ads.pool.queues[HEAD].placed[EXEC2].jobs] == ["2.0", "2.1", "2.2"]


def test_a_new_probe_replaces_what_the_last_one_said():
    ads = Ads()
    for message in Ads("phantom").messages:
        deliver(ads.facts, message)
    assert ads.pool == Ads("phantom").pool


def test_a_glideins_slots_keep_their_startds_name():
    ads = Ads()
    ads.update_slot(f"slot1_1@glidein_7@{EXEC1}", like=f"slot1_1@{EXEC1}")
    assert ads.pool.machines[EXEC1].slots[-1].parent == "slot1@glidein_7"


JUNK = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.integers(), max_size=1)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data())
def test_no_value_in_an_ad_breaks_the_facts_or_the_rules(data):
    ads = Ads()
    for fact, row, columns in (
        ("pool_slots", ads.slots[f"slot1@{EXEC1}"], ASKED["startd_columns"]),
        ("pool_daemons", ads.daemons["DaemonMaster", EXEC1], ASKED["daemon_columns"]),
        ("pool_jobs", ads.jobs["1.0"], ASKED["job_columns"]),
    ):
        values = data.draw(st.dictionaries(st.sampled_from(columns), JUNK, min_size=1, max_size=5))
        ads.send(fact, schedd=HEAD, **table([{**row, **values}]))
    ads.read_queue()
    ads.advance(1000, [])
    assert ads.judge()
    assert all(spot.what != "the pool" for spot in ads.pool.blind_spots)


@pytest.mark.parametrize("data", [{"rows": 5}, {"rows": [["slot1@a", "a"]]}, {"columns": ["Name"], "rows": [["a", 1]]}])
def test_a_garbled_message_is_a_blind_spot_that_stays(data):
    ads = Ads()
    ads.send("pool_slots", **data)
    ads.advance(10)
    assert [spot.blocking for spot in ads.pool.blind_spots] == [True]


def test_rows_are_read_by_their_columns_names():
    ads = Ads()
    job = {"Unheard": 1, **dict(reversed(ads.jobs["1.0"].items())), "Owner": "carol"}
    before = ads.pool.job(JobKey(HEAD, "1.0"))
    ads.send("pool_jobs", schedd=HEAD, **table([job]))
    ads.read_queue()
    assert ads.pool.job(JobKey(HEAD, "1.0")) == before._replace(owner="carol")


class Collector:
    """Holds ads, and has HTCondor's own library evaluate the probe's constraints."""

    def __init__(self):
        self.classad = bindings("classad2")
        self.ads = {}
        self.fetched = 0

    def text(self, constraint, columns):
        test = self.classad.ExprTree(constraint)
        ads = [ad for ad in self.ads.values() if test.eval(self.classad.ClassAd(ad)) is True]
        self.fetched += len(ads) * (len(columns) > 2)

        def literal(value):
            if isinstance(value, str):  # the tools escape nothing but a quote
                return '"' + value.replace('"', '\\"') + '"'
            return "undefined" if value is None else str(value)

        return "".join("\t".join(literal(ad.get(name)) for name in columns) + "\n" for ad in ads)

    def rows(self, constraint, columns):
        return read_rows(self.text(constraint, columns), len(columns))

    def put(self, host, number, now, user="alice"):
        static = host.startswith("s")
        name = f"slot{number + 1}@{host}" if static else f"slot1_{number}@{host}" if number else f"slot1@{host}"
        self.ads[name] = {
            "Name": name,
            "Machine": host,
            "SlotType": "Static" if static else "Dynamic" if number else "Partitionable",
            "SlotID": number + 1 if static else 1,
            "State": "Claimed",
            "Cpus": 1,
            "RemoteUser": user,
            "LastHeardFrom": now,
            "TotalSlots": 4,
        }


@pytest.mark.parametrize("constraint", [None, 'RemoteUser == "alice"'])
@pytest.mark.parametrize("seed", range(3))
def test_the_copy_follows_the_collector_through_any_churn(monkeypatch, seed, constraint):
    monkeypatch.setattr(pool_slots, "LOAD_SHARD", 15)
    monkeypatch.setattr(pool_slots, "FIRST_SHARD", 8)
    monkeypatch.setattr(pool_slots, "LISTING_SHARD", 12)
    chance, collector, facts = random.Random(seed), Collector(), PoolFacts()
    hosts = ["a1", "A2", "a10", "B_x", "b-y", "Z", "\u00e9", 'q"uote', "s1", "s2", "n.example.org"]
    for host in hosts:
        for number in range(4):
            collector.put(host, number, 900)
    slots = pool_slots.SlotWatch(
        collector, constraint, *SLOT_COLUMNS, lambda data: deliver(facts, {"fact": "pool_slots", "data": data})
    )
    history = {}

    def held():
        return {slot.full_name: slot.heard for each in facts.pool.machines.values() for slot in each.slots}

    def listed():
        wanted = (ad for ad in collector.ads.values() if not constraint or ad["RemoteUser"] == "alice")
        return {ad["Name"]: ad["LastHeardFrom"] for ad in wanted}

    for now in range(1000, 1300, 10):
        for _ in range(6 if 1000 < now < 1200 else 0):
            collector.put(chance.choice(hosts), chance.randrange(6), now - 5, chance.choice(["alice", "bob"]))
            collector.ads.pop(chance.choice(sorted(collector.ads)))
        history[now], collector.fetched = listed(), 0
        slots.refresh(now)
        assert listed().items() <= held().items()
        assert all(any(name in history[time] for time in history if time >= slots.listed) for name in held())
        assert now == 1000 or collector.fetched <= 6
    assert held() == listed()
    assert slots.listed >= 1200
    assert facts.pool.totals == total(tuple(slot for each in facts.pool.machines.values() for slot in each.slots), {})
    assert sum(share.slots for share in facts.pool.users.values()) == len(held())


def test_slots_with_rare_attributes_are_loaded_apart_and_whole(monkeypatch):
    monkeypatch.setattr(pool_slots, "FIRST_SHARD", 4)
    collector = Collector()
    for host in ("n1", "n2", "n3"):
        for number in range(4):
            collector.put(host, number, 900)
    collector.ads["slot1_1@n1"]["GPUsAverageUsage"] = 0.5
    collector.ads["slot1_2@n3"]["SlotBrokenReason"] = "stuck"

    def load(rare):
        sent, facts = [], PoolFacts()
        pool_slots.SlotWatch(collector, None, *SLOT_COLUMNS, sent.append, rare).refresh(1000)
        for data in sent:
            deliver(facts, {"fact": "pool_slots", "data": data})
        return facts.pool.machines, ["SlotBrokenReason" in data["columns"] for data in sent]

    machines, has_rare_columns = load(ASKED["rare_slot_columns"])
    assert has_rare_columns == [True, False, False, True]
    assert machines == load(())[0]
    assert (machines["n1"].slot("slot1_1").gpus_used, machines["n3"].slot("slot1_2").broken) == (0.5, "stuck")


def first_load(**odd):
    """What a probe sends of a machine with two dynamic slots, the first with these values, as the reader hears it."""
    collector, sent = Collector(), []
    for number in range(3):
        collector.put("n1", number, 900)
    collector.ads["slot1_1@n1"].update(odd)
    pool_slots.SlotWatch(collector, None, *SLOT_COLUMNS, sent.append).refresh(1000)
    messages = [{"type": "fact", "fact": "pool_slots", "data": data} for data in sent]
    return [redact_message(message, json.dumps(message).encode()) for message in messages]


def slots_in(messages):
    facts = PoolFacts()
    for message in messages:
        deliver(facts, message)
    assert not facts.pool.blind_spots
    return {slot.name: slot for machine in facts.pool.machines.values() for slot in machine.slots}


def test_the_bulk_of_a_first_load_goes_as_text():
    messages = first_load(JobId="7.0", CpusUsage=1.5e-05, Memory=-1, GPUs="two")
    assert ["text" in message["data"] for message in messages] == [False, True]
    slot = slots_in(messages)["slot1_1"]
    assert (slot.job, slot.cpus_used, slot.memory_mb, slot.gpus, slot.parent) == ("7.0", 1.5e-05, None, None, "slot1")


@pytest.mark.parametrize(
    "text", ["undefined", "-x", "a\tb\nc", 'q"],["', "back\\", "\u00e9\u2028", "[red]", "x" * 5000]
)
def test_odd_text_in_a_first_load_is_kept_as_it_is(text):
    assert slots_in(first_load(RemoteUser=text))["slot1_1"].user == text[:LONGEST_TEXT]
    assert set(slots_in(first_load(Name=text))) == {"slot1", "slot1_2", text[:LONGEST_TEXT]}


@pytest.mark.parametrize("odd", [{"Name": None}, {"Name": 7}, {"Name": ""}])
def test_an_ad_without_a_name_spoils_no_other(odd):
    assert set(slots_in(first_load(**odd))) == {"slot1", "slot1_2"}


@pytest.mark.parametrize(
    "text",
    [
        "eyJhbGciOiJIUzI1NiJ9.hunter2.x",
        "password=hunter2",
        "password='hunter2",
        'token="hunter2"',
        "ends in token=",
        "<192.0.2.1:9618>#1798182000#7#hunter2",
        "-----BEGIN RSA PRIVATE KEY-----hunter2",
    ],
)
def test_a_secret_in_a_first_load_is_masked_and_recorded_without_the_loss_of_a_slot(text, tmp_path):
    messages = first_load(RemoteUser=text)
    assert "hunter2" not in json.dumps(messages)
    live = slots_in(messages)
    assert {name: slot.cpus for name, slot in live.items()} == {"slot1": 1, "slot1_1": 1, "slot1_2": 1}
    assert live["slot1_2"].user == "alice"

    writer = RecordingWriter(path := str(tmp_path / "pool.ctr"))
    writer.write(Frame(1000.0, tuple(Heard(1000.0, "head", message) for message in messages), (), ()))
    writer.close()
    assert slots_in(message for frame in RecordingReader(path).frames() for _, _, message in frame.heard) == live


def test_a_restarted_collector_is_a_blind_spot_while_it_lacks_machines():
    ads = Ads()
    ads.advance(10, started=ads.now)
    assert not ads.pool.blind_spots
    for gone, words in ((EXEC1, "10s ago, and does not yet list 1 machine"), (EXEC2, "lists none yet")):
        ads.remove(gone)
        ads.advance(0)
        assert [(words in spot.why, spot.blocking) for spot in ads.pool.blind_spots] == [(True, False)]
    ads.advance(700)
    assert not ads.pool.blind_spots
