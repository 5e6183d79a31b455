import gzip
import random
import stat
import subprocess
import sys
import zlib

import pytest

from condortop.model.problem import Problem
from condortop.sources.recording import reader as reader_module
from condortop.sources.recording.frames import Frame, Heard, Mark, RecordedReply
from condortop.sources.recording.reader import RecordingReader
from condortop.sources.recording.writer import RecordingWriter
from support.waiting import wait_until

HEADER = b'{"format":"condortop-recording","version":3}\n'
FRAMES = [
    Frame(
        100.0 + at,
        (Heard(99.5 + at, "local", {"type": "fact", "data": f"é\n\udcff{at}"}),),
        (RecordedReply("local", "details.process", {"pid": at}, [at]),),
        (Mark("id", "stuck-starter", "critical", "slot1_1"),) if at == 3 else (),
    )
    for at in range(12)
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.ctr"


def record(path, frames=FRAMES):
    writer = RecordingWriter(str(path))
    for frame in frames:
        writer.write(frame)
    writer.close()
    assert writer.failure is None


def read(path):
    reader = RecordingReader(str(path))
    return list(reader.frames()), reader.damage


def test_frames_come_back_from_a_private_gzip_file(path):
    record(path)
    assert read(path) == (FRAMES, None)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert gzip.decompress(path.read_bytes()).startswith(HEADER)


def test_a_frame_is_on_disk_before_the_recording_ends(path):
    writer = RecordingWriter(str(path))
    writer.write(FRAMES[0])
    wait_until(lambda: zlib.decompressobj(31).decompress(path.read_bytes()).count(b"\n") == 2)
    assert read(path) == (FRAMES[:1], "it was cut off")
    writer.close()


@pytest.mark.parametrize("rubbish", [b"", b"\0" * 4096, b"\xff" * 100], ids=["nothing", "zeros", "ones"])
def test_cut_at_any_byte_it_opens_up_to_the_last_whole_frame(path, rubbish):
    record(path)
    data = path.read_bytes()
    for length in range(len(data) - 10):
        path.write_bytes(data[:length] + rubbish)
        if whole := zlib.decompressobj(31).decompress(data[:length]).count(b"\n"):
            frames, damage = read(path)
            assert frames[: whole - 1] == FRAMES[: whole - 1] and damage
            assert rubbish or len(frames) == whole - 1


def test_flipped_bytes_never_escape_as_other_errors(path):
    record(path)
    data, chance = path.read_bytes(), random.Random(1)
    for _ in range(200):
        spoiled = bytearray(data)
        spoiled[chance.randrange(10, len(data))] ^= 0xFF
        path.write_bytes(spoiled)
        try:
            frames, damage = read(path)
        except Problem:
            continue
        assert damage or frames == FRAMES


@pytest.mark.parametrize(
    "line",
    [
        b"[]",
        b"{}",
        b'{"time":"1"}',
        b'{"time":NaN}',
        b'{"time":1e999}',
        b'{"time":2,"heard":[[2,"a",[]]]}',
        b'{"time":2,"heard":7}',
        b'{"time":2,"marks":[[1,2,3,4]]}',
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_a_senseless_frame_ends_the_recording(path, line):
    path.write_bytes(gzip.compress(HEADER + b'{"time":1}\n' + line + b'\n{"time":3}\n'))
    assert read(path) == ([Frame(1)], "frame 2 is damaged")


def test_an_endless_frame_is_not_swallowed(path, monkeypatch):
    monkeypatch.setattr(reader_module, "MOST_FRAME_BYTES", 1 << 20)
    path.write_bytes(gzip.compress(HEADER + b" " * (4 << 20)))
    assert read(path) == ([], "a frame is larger than 1 MiB")


def test_secrets_in_a_file_are_masked_on_reading(path):
    record(
        path,
        [Frame(1, (Heard(1, "a", {"type": "fact", "text": "<192.0.2.1:9618>#1#2#[Encryption=YES;]00ff00ff00ff"}),))],
    )
    assert "00ff" not in read(path)[0][0].heard[0].message["text"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"12/25/26 07:00:00 a log line\n", "not a condortop recording"),
        (gzip.compress(b"12/25/26 07:00:00 a log line\n"), "not a condortop recording"),
        (gzip.compress(HEADER.replace(b"3", b"4")), "version 4.*Upgrade"),
    ],
    ids=["empty", "log", "packed-log", "newer"],
)
def test_other_files_are_refused(path, data, message):
    path.write_bytes(data)
    with pytest.raises(Problem, match=message):
        RecordingReader(str(path))


def test_nothing_is_overwritten_and_no_link_followed(path, tmp_path):
    (tmp_path / "target").touch()
    (tmp_path / "link").symlink_to(tmp_path / "target")
    path.write_text("precious")
    for taken in (path, tmp_path / "link", tmp_path):
        with pytest.raises(Problem, match="exists already"):
            RecordingWriter(str(taken))
    assert (path.read_text(), (tmp_path / "target").read_text()) == ("precious", "")


def test_an_empty_file_of_our_own_is_taken_and_made_private(path):
    path.touch(0o644)
    record(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_failing_write_ends_the_recording_and_keeps_what_is_there(path):
    program = f"""
import resource
from condortop.sources.recording.writer import RecordingWriter
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
writer = RecordingWriter({str(path)!r})
for time in range(500):
    writer.end_frame(time)
writer.close()
print(writer.failure)
"""
    done = subprocess.run([sys.executable, "-Bc", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("File too large\n", "")
    frames, damage = read(path)
    assert 10 < len(frames) < 500 and damage == "it was cut off"
