"""Moving about in real files: scrolling, merging, searching and going to evidence."""

import asyncio
import random
import time

import pytest

from condortop.cli.arguments import parse
from condortop.diagnosis.explain.lines import grade
from condortop.engine.config.settings import Config
from condortop.engine.logs.evidence import locate
from condortop.engine.logs.scopes import ERRORS, choose, words_sieve
from condortop.engine.logs.view import LogView
from condortop.engine.opening import build_engine
from condortop.model.finding import Evidence
from condortop.model.job_key import JobKey
from condortop.model.logbook import LogWindow, Scope
from condortop.sources.tail.scrollback import Scrollback
from condortop.widgets.logs.rows import label_of
from support import log_files
from support.tailing import site_fixture  # noqa: F401
from support.waiting import eventually

NOW = int(time.time())
DAY_AGO = NOW - 86400  # too old to be streamed: it must be asked for


class Watcher:
    def __init__(self, site):
        self.site, self.window, self.misses = site, LogWindow(), 0
        self.view = LogView(lambda window: setattr(self, "window", window))
        site.logs.listeners.append(self.view.poke)

    def picks(self, **scope):
        return choose(Scope(**scope), self.site.state, self.site.logs).picks

    def miss(self):
        self.misses += 1

    @property
    def texts(self):
        return [line.text for line in self.window.lines]

    async def at(self, text):
        await eventually(
            lambda: self.window.line and self.window.line.text == text, lambda: f"{text}: {self.window.line}", 20
        )

    async def shows(self, texts):
        await eventually(lambda: self.texts == texts, lambda: f"{texts} in {self.texts}", 20)


@pytest.fixture
async def watcher(site):
    watcher = Watcher(site)
    running = asyncio.create_task(watcher.view.run())
    yield watcher
    assert not running.done()
    running.cancel()


def numbered(start, stop):
    return [f"line {number}" for number in range(start, stop)]


@pytest.mark.parametrize("seed", [1, 2, 5])
async def test_any_walk_through_merged_rotated_logs_shows_each_line_once_in_order(site, watcher, seed):
    chance = random.Random(seed)
    nodes = [site.node("a", east=-6 * 3600, skew=500), site.node("b", east=19800, skew=-90)]
    expected, at = [], NOW - 6000
    for burst in range(60):
        node, log = chance.choice(nodes), chance.choice(["StartLog", "ShadowLog", "StarterLog.slot1"])
        texts = [f"{burst}.{line} " + "x" * chance.choice([1, 80, 900]) for line in range(chance.randrange(1, 90))]
        if burst == 30 and (node.folder / log).exists():
            node.rotate(log)
        node.write(log, *texts, at=at, step=1)
        node.write_raw(log, b"goes on\n", at + len(texts) + node.skew)
        expected, at = [*expected, *texts, "goes on"], at + len(texts) + 1
    for node in nodes:
        node.connect().settle()
    back = Scrollback(watcher.picks(), grade)
    for _ in range(40):
        await chance.choice([back.older, back.older, back.newer])(chance.randrange(900))
        keep = chance.randint(back.first, back.last) if back.lines else 0
        assert [line.text for line in back.lines] == expected[len(expected) + back.first :][: len(back.lines)]
        back.keep_only(keep - 50, keep + 50)
    back = Scrollback(watcher.picks(), grade)
    await back.go_to_start()
    await back.newer(10**6)
    assert [line.text for line in back.lines] == expected


async def test_the_end_of_a_huge_log_costs_what_a_small_ones_does(site, watcher):
    node = site.node()
    with open(node.folder / "StartLog", "wb") as file:
        file.write(b"first\n")
        file.seek(1 << 30)
        file.write(b"\n")
    node.write("StartLog", *numbered(0, 1000), at=DAY_AGO)
    node.connect().settle()
    watcher.view.show(watcher.picks())
    await watcher.at("line 999")
    assert not site.calls


async def test_follows_through_rotation_and_truncation_and_stands_still_when_paused(site, watcher):
    node = site.node()
    node.write("StartLog", "one")
    node.connect().settle()
    watcher.view.show(watcher.picks())
    await watcher.shows(["one"])
    node.write("StartLog", "two")
    node.rotate("StartLog")
    node.write("StartLog", "three")
    node.settle()
    await watcher.shows(["one", "two", "three"])
    watcher.view.pause()
    (node.folder / "StartLog").write_bytes(b"")
    node.write("StartLog", "four")
    node.settle()
    await watcher.shows(["one", "two", "three", "four"])
    assert watcher.window.line.text == "three"
    watcher.view.follow()
    await watcher.at("four")
    assert watcher.texts == ["one", "two", "three", "four"]


async def test_a_line_that_comes_late_is_put_in_its_place(site, watcher):
    a, b = site.node("a"), site.node("b", skew=3000)
    b.write("StartLog", "first", at=NOW - 9)
    a.write("StartLog", "second", "fourth", at=NOW - 8, step=4)
    a.connect().settle(), b.connect().settle()
    watcher.view.show(watcher.picks())
    await watcher.at("fourth")
    b.write("StartLog", "third", at=NOW - 6)
    b.settle()
    await watcher.shows(["first", "second", "third", "fourth"])


async def test_a_flood_leaves_the_window_small_and_can_be_scrolled_back_into(site, watcher):
    node = site.node()
    node.write("StartLog", "line 0")
    node.connect().settle()
    watcher.view.show(watcher.picks())
    await watcher.at("line 0")
    node.write("StartLog", *numbered(1, 50_000))
    node.settle()
    await watcher.at("line 49999")
    assert len(watcher.texts) < 1000
    assert node.texts == numbered(0, 50_000)
    watcher.view.to_start()
    await watcher.at("line 0")


async def test_search_filter_and_errors_reach_through_the_rotated_file(site, watcher):
    node = site.node()
    fatal = 'ERROR "Assertion" at line 1 in file a.cpp'
    node.write("StartLog", "A Needle", fatal, *numbered(0, 30_000), at=DAY_AGO - 40_000, step=1)
    node.rotate("StartLog")
    node.write("StartLog", "Starter pid 5 exited with status 4", *numbered(30_000, 35_000), at=DAY_AGO, step=1)
    node.write("MasterLog", "beside the needle, later", at=DAY_AGO - 39_990)
    node.connect().settle()
    view = watcher.view
    view.show(watcher.picks())
    await watcher.at("line 34999")
    view.find(words_sieve("needle !beside"), [-1], watcher.miss)
    await watcher.at("A Needle")
    assert "beside the needle, later" in watcher.texts[10:12]
    assert len(site.calls) < 40
    for text in (fatal, "Starter pid 5 exited with status 4"):
        view.find(ERRORS, [1], watcher.miss)
        await watcher.at(text)
    view.find(ERRORS, [1], watcher.miss)
    await eventually(lambda: watcher.misses == 1)
    view.set_filter(lambda _: words_sieve("NEEDLE"))
    await watcher.shows(["A Needle", "beside the needle, later"])


@pytest.mark.parametrize(
    ("typed", "kept"),
    [("master", ["one", "two", "the master spoke"]), ("Master two", ["two"]), ("!master", ["three"])],
)
async def test_a_filter_matches_the_source_that_is_shown(site, watcher, typed, kept):
    node = site.node()
    node.write("MasterLog", "one", "two", at=NOW - 20)
    node.write("StartLog", "three", "the master spoke", at=NOW - 10)
    node.connect().settle()
    watcher.view.show(watcher.picks(host="exec1"))
    watcher.view.set_filter(lambda log: words_sieve(typed, label_of(log, "")))
    await watcher.shows(kept)


async def test_a_slot_has_its_starters_log_and_its_own_lines_of_the_startds(site, watcher):
    node = site.node()
    node.write("StarterLog.slot1_1", "own starter", at=NOW - 20)
    node.write("StarterLog.slot1_10", "another starter", at=NOW - 20)
    own = ["slot1_1: Changing state", "slot1_1[7.0]: Got activate", "Starter pid 72 exited with status 0"]
    node.write("StartLog", *own, "slot1_10: no", "Starter pid 721 exited with status 0", at=NOW - 10)
    node.connect().settle()
    watcher.view.show(watcher.picks(host="exec1", slot="slot1_1", pid=72))
    await watcher.shows(["own starter", *own])


async def test_a_job_has_its_lines_from_every_submit_side_log(site, watcher):
    node = site.node()
    node.write("SchedLog", "Started shadow for job 12.0", "Started shadow for job 112.0", "peer 1.12.0.4", at=NOW - 30)
    node.write("ShadowLog", "(12.0) (40): ours", "(12.1) (41): mentions 12.0", at=NOW - 20)
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(NOW - 10))
    events = "".join(f"012 (012.00{n}.000) {when} Job was held.\n\treason {n}\n...\n" for n in (0, 1))
    node.write_raw("EventLog", events.encode())
    node.connect().settle()
    watcher.view.show(watcher.picks(job=JobKey(None, "12.0")))
    event = ["012 (012.000.000) Job was held.", "\treason 0", "..."]
    await watcher.shows(["Started shadow for job 12.0", "(12.0) (40): ours", *event])


async def test_evidence_is_found_after_a_rotation_and_without_an_offset(site, watcher):
    node = site.node()
    node.write("StartLog", *numbered(0, 3000), at=NOW - 3100, step=1)
    node.connect().settle().rotate("StartLog")
    node.write("StartLog", *numbered(5000, 8000), at=NOW - 50)
    record = node.settle().records[1234]
    pick = watcher.picks()[0]
    for evidence in (
        Evidence("StartLog", record.text, record.line, record.offset, time=record.time),
        Evidence("StartLog", record.text, record.line, record.offset),
        Evidence("StartLog", record.text, record.line),
    ):
        assert (await locate(evidence, pick)).text == "line 1234"
    assert await locate(Evidence("StartLog", "never written", 5, 100), pick) is None


async def test_without_a_link_it_shows_what_was_streamed_and_nothing_after_the_moment(site, watcher):
    node = site.node()
    node.write("StartLog", *numbered(0, 9000), at=NOW - 9000, step=1)
    node.connect().settle().disconnect()
    watcher.view.show(watcher.picks(), until=NOW - 1000.5)
    await watcher.at("line 7999")
    watcher.view.step(50)
    watcher.view.to_start()
    await watcher.at(node.texts[0])
    watcher.view.step(-1)
    await eventually(lambda: watcher.window.trouble == "there is no link", lambda: repr(watcher.window.trouble), 5)
    watcher.view.find(words_sieve("line 8000"), [1], watcher.miss)
    await eventually(lambda: watcher.misses)


@pytest.mark.parametrize("case", log_files.CASES, ids=lambda case: case.name)
async def test_every_line_that_a_finding_quotes_from_files_is_found(case):
    async with build_engine(parse(["--logs", str(case)]), Config()) as engine:
        assert await engine.until(lambda state: state.settled, 60)
        for key in engine.state.machines:
            await engine.logs.list_files(key)
        picks = choose(Scope(), engine.state, engine.logs).picks
        assert picks
        for evidence in (
            each for finding in engine.state.findings for each in finding.evidence if each.offset is not None
        ):
            lines = [await locate(evidence, pick) for pick in picks if pick.buffer.log.name == evidence.source]
            assert any(line and line.position.offset <= evidence.offset < line.end for line in lines), evidence
