import json
import random
from contextlib import asynccontextmanager
from itertools import pairwise
from unittest import mock

import pytest

from condortop.cli.formats import prometheus
from condortop.cli.output import as_json, as_text
from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.engine.replay import checkpoints
from condortop.engine.replay.attach import DEMO, attach_recorder, attach_replay
from condortop.model.log import LogKind
from condortop.model.logbook import LogId, Position
from condortop.model.problem import Problem
from condortop.sources.recording.reader import RecordingReader
from condortop.sources.remote.protocol import Call, Effect
from condortop.sources.tail.buffer import BufferPage, LogBuffer
from support.declarations import CALLS
from support.recordings import SAMPLE, check, lines_of, save
from support.waiting import eventually

ANY_AD = Call[dict, int]("details.ad", Effect.LOOKS)


@asynccontextmanager
async def playing(path, batch=False):
    engine = Engine(Config(), batch=batch)
    player = attach_replay(engine, str(path))
    player.paused = True
    async with engine:
        await eventually(lambda: engine.finished and (batch or (player.position and not player.seeking)))
        yield engine, player


async def go(player, time):
    player.seek(time)
    await eventually(lambda: not player.seeking)


def test_the_version_1_sample_gives_its_finding():
    code, report = check("--replay", SAMPLE)
    assert (code, report["blind_spots"]) == (2, [])
    assert [(each["kind"], each["subject"]) for each in report["findings"]] == [("stuck-starter", "slot1_1")]


def test_a_recording_that_was_cut_off_says_so(tmp_path):
    (path := tmp_path / "cut.ctr").write_bytes(SAMPLE.read_bytes()[:-40])
    code, report = check("--replay", path)
    assert code == 2
    assert [spot["what"] for spot in report["blind_spots"]] == ["the end of the recording"]


@pytest.mark.parametrize("frames", [0, 1])
def test_one_that_ends_before_anything_was_seen_is_no_clean_bill(tmp_path, frames):
    header, first, *_ = lines_of(SAMPLE)
    first["heard"] = first["heard"][:1]
    assert check("--replay", save(tmp_path / "short.ctr", [header, first][: frames + 1]))[0] == 3


@pytest.mark.parametrize("screen", [True, False])
async def test_what_a_screen_showed_and_then_cleared_is_listed_as_inactive(tmp_path, screen):
    header, *frames = lines_of(SAMPLE)
    key, end = frames[0]["heard"][0][1], frames[-1]["time"]
    samples = [body for frame in frames for *_, body in frame.get("heard", ()) if body.get("fact") == "processes"]
    gone = [name for name, row in samples[0]["data"]["set"].items() if row["role"] in ("starter", "job")]
    for now in (end + 2, end + 4):
        sample = {**samples[-1], "time": now, "data": {**samples[-1]["data"], "set": {}, "gone": gone}}
        frames.append({"time": now, "heard": [[now, key, sample]]})
    async with playing(save(tmp_path / "a.ctr", [{**header, "screen": screen}, *frames]), batch=True) as (engine, _):
        stuck = [each.active for each in engine.state.findings if each.kind == "stuck-starter"]
    assert stuck == [False] * screen


async def test_a_place_looks_the_same_however_it_was_reached():
    async with playing(SAMPLE) as (engine, player):
        (moment,) = player.moments
        await go(player, moment.time)
        first = engine.state
        assert [each.id for each in first.findings] == [moment.id]
        await go(player, moment.time - 0.01)
        assert not engine.state.findings
        await go(player, player.end)
        await go(player, moment.time)
        assert engine.state == first


@pytest.fixture
def checkpoint_each_frame(monkeypatch):
    monkeypatch.setattr(checkpoints, "LEAST_SPACING", 0)
    monkeypatch.setattr(checkpoints, "PLAYING_PER_SAVING", 0)


def all_that_shows(engine):
    """Some of a pool's records have no equality, so the state is compared as it is printed."""
    logs = [each.end for key in engine.state.machines for each in engine.logs.buffers(key)]
    return engine.state.machines, engine.state.findings, as_json(engine.state), logs


@pytest.mark.parametrize("path", [SAMPLE, SAMPLE.with_name("recording-v3.ctr"), DEMO], ids=lambda path: path.name)
async def test_playing_on_from_a_checkpoint_gives_what_playing_from_the_start_does(path, checkpoint_each_frame):
    async with playing(path) as (engine, player):
        times = [player.start + (player.end - player.start) * share for share in (0.3, 0.6, 1)]
        straight = []
        for time in times:
            await go(player, time)
            straight.append(all_that_shows(engine))
        engine.reset = mock.Mock(wraps=engine.reset)
        player._checkpoints.save = lambda *_: None
        del player._checkpoints._kept[len(player._checkpoints._kept) // 4 + 1 :]
        for place in (0, 2, 1, 2, 0, 1):
            await go(player, times[place])
            assert player._checkpoints._kept, "does the engine hold something that pickle cannot copy?"
            assert all_that_shows(engine) == straight[place]
        assert straight[-1][1]
        assert not engine.reset.called


@pytest.mark.parametrize("step", ["__init__", "take_out"])
async def test_without_a_usable_checkpoint_it_plays_from_the_start(step, checkpoint_each_frame, monkeypatch):
    monkeypatch.setattr(checkpoints.Snapshot, step, mock.Mock(side_effect=TypeError))
    monkeypatch.setattr("condortop.engine.replay.player.QUICK_REWIND", float("inf"))  # or the history would be shown
    async with playing(SAMPLE) as (engine, player):
        await go(player, player.end - 3)
        first = all_that_shows(engine)
        await go(player, player.end)
        await go(player, player.end - 3)
        assert all_that_shows(engine) == first


async def test_checkpoints_stay_within_their_bounds_and_spread_over_the_recording(checkpoint_each_frame, monkeypatch):
    monkeypatch.setattr(checkpoints, "MOST_CHECKPOINTS", 6)
    async with playing(DEMO) as (_, player):
        await go(player, player.end)
        times = [each.time for each in player._checkpoints._kept]
        assert len(times) == 6
        assert max(after - before for before, after in pairwise(times)) < (times[-1] - times[0]) / 2


def test_checkpoints_share_a_logs_text_and_count_it_once():
    buffer = LogBuffer(LogId("node", "StartLog"), LogKind.STARTD, Position("StartLog", 0), print)
    buffer.hold(BufferPage("StartLog", 0, b"a" * 100_000))
    first = checkpoints.Snapshot(buffer, ())
    buffer.hold(BufferPage("StartLog", 100_000, b"b" * 30_000))
    second = checkpoints.Snapshot(buffer, ())
    assert 30_000 < second.bytes_beside(first) < 40_000 and second.bytes_beside(None) > 130_000
    [page] = first.take_out()._pieces
    assert page is buffer._pieces[0]


async def test_a_shape_that_was_silenced_stays_silenced_on_the_way_back(checkpoint_each_frame):
    async with playing(SAMPLE) as (engine, player):
        await go(player, player.end)
        before = engine.knowledge.runner
        engine.knowledge.silence_shape("0123abcd")
        with mock.patch("condortop.diagnosis.runner.Runner", wraps=type(before)) as made:
            await go(player, player.end - 3)
        assert [each.shape for each in made.call_args.args[0].silences] == ["0123abcd"]


async def test_it_plays_to_the_end_and_then_again():
    async with playing(SAMPLE) as (engine, player):
        player.change_speed(99)
        player.toggle_pause()
        await eventually(lambda: engine.state.now == player.end)
        assert engine.state.findings
        player.change_speed(-99)
        player.toggle_pause()
        await eventually(lambda: not engine.state.findings and not player.paused)


async def test_a_reply_answers_for_its_own_time_only_and_no_step_is_ever_answered(tmp_path):
    def frame(time, name):
        return {"time": time, "replies": [["a", name, {"slot": "slot1"}, time]]}

    frames = [frame(1000, "details.ad"), frame(1030, "details.ad"), frame(1031, "steps.run"), {"time": 2000}]
    async with playing(save(tmp_path / "a.ctr", [lines_of(SAMPLE)[0], *frames])) as (engine, player):
        assert await engine.ask("a", ANY_AD, {"slot": "slot1"}) == 1000
        await go(player, 1031)
        assert await engine.ask("a", ANY_AD, {"slot": "slot1"}) == 1030
        with pytest.raises(Problem, match="nothing can be done"):
            await engine.ask("a", CALLS["steps.run"], {"slot": "slot1"})
        await go(player, 2000)
        with pytest.raises(Problem, match="not recorded at this time"):
            await engine.ask("a", ANY_AD, {"slot": "slot1"})


async def test_the_recorder_keeps_no_action_and_no_secret_of_a_question(tmp_path):
    engine = Engine(Config())
    attach_recorder(engine, str(tmp_path / "a.ctr"))
    async with engine:
        (tap,) = engine.taps
        tap.on_reply("a", "logs.read", {"needles": ["password=hunter2"]}, {})
        engine.step()
    replies = [reply for frame in RecordingReader(str(tmp_path / "a.ctr")).frames() for reply in frame.replies]
    assert [(reply.name, reply.args) for reply in replies] == [("logs.read", {"needles": ["password=*******"]})]


def spoil(value, chance):
    if chance.random() < 0.004:
        return chance.choice([None, -1, 1e308, 10**400, "\x1b[2J[/]", [], {}, True])
    if isinstance(value, dict):
        return {key: spoil(each, chance) for key, each in value.items()}
    return [spoil(each, chance) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(25))
async def test_a_spoiled_recording_is_still_judged_and_printed(tmp_path, seed):

    header, *frames = lines_of(SAMPLE)
    path = save(tmp_path / "a.ctr", [header, *spoil(frames, random.Random(seed))])
    async with playing(path, batch=True) as (engine, _):
        state = engine.state
    assert state.findings or state.blind_spots or state.machines
    assert json.loads(as_json(state))["schema"] == 1
    assert "\x1b" not in as_text(state) + prometheus(state)


async def test_a_short_way_back_in_a_recording_of_a_large_pool_is_not_played_again(monkeypatch):
    monkeypatch.setattr("condortop.engine.replay.player.QUICK_REWIND", -1)
    async with playing(SAMPLE) as (engine, player):
        shown = []
        player.show_past = shown.append
        (moment,) = player.moments
        await go(player, player.end)
        await go(player, moment.time - 0.01)
        assert engine.state.now == player.end
        assert shown[-1].now < moment.time and not shown[-1].findings
        await go(player, moment.time)
        assert shown[-1].findings
        await go(player, player.end)
        assert shown[-1] is None


async def test_a_replay_holds_more_log_since_it_cannot_read_it_again():
    async with playing(SAMPLE) as (engine, _):
        assert not engine.logs.can_read_again
