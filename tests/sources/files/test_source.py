import asyncio
import bz2
import gzip
import io
import lzma
import os
import random
import shutil
import subprocess
import sys
import tarfile
import threading
import tracemalloc
import zipfile
from datetime import datetime

import psutil
import pytest

from condortop.model.problem import Problem
from condortop.model.slot import SlotKind
from condortop.model.text import iso_time
from condortop.sources.files import second_process, unpack
from condortop.sources.files.listing import Listing
from condortop.sources.files.source import UNNAMED, FileSource
from condortop.sources.files.streams import zstd
from condortop.sources.remote.details import AD
from condortop.sources.remote.logs import LIST_FILES, READ
from support.log_files import Collected, captured, read, unpack_capture, write

LINE = "01/05/26 09:03:07 slot1: Changing activity: Idle -> Busy\n"


def lines(count, day=5):
    return "".join(f"01/{day:02}/26 09:{n // 60 % 60:02}:{n % 60:02} Line {n}\n" for n in range(count))


def essence(sink):
    return [(each.host, each.source, each.line, each.time, each.text) for each in sink.records]


@pytest.fixture(scope="module")
def pool_logs(tmp_path_factory):
    return unpack_capture(tmp_path_factory.mktemp("pool") / "logs")


def test_subfolders_are_hosts_and_records_come_in_the_order_of_time(pool_logs):
    sink = read(pool_logs)
    assert sink.machines.keys() == {each.host for each in sink.records} == {"head", "exec1", "exec2"}
    assert all(machine.complete and machine.version == "23.9.6" for machine in sink.machines.values())
    times = [each.time for each in sink.records if each.source in ("StartLog", "SchedLog", "MasterLog")]
    assert times == sorted(times)
    assert sink.blind_spots == []
    assert sink.progress[-1] is None


@pytest.mark.parametrize("form", ["tar", "gztar", "bztar", "xztar", "zip"])
def test_an_archive_gives_what_its_folder_does(tmp_path, pool_logs, form):
    archive = shutil.make_archive(str(tmp_path / "sent"), form, pool_logs.parent, "logs")
    assert sorted(essence(read(archive))) == sorted(essence(read(pool_logs)))


def test_hosts_from_several_folders_or_archives(tmp_path):
    for host in ("exec1", "exec2"):
        write(tmp_path / "in" / host / "var/log/condor/StartLog", LINE)
        shutil.make_archive(str(tmp_path / "packed" / host), "gztar", tmp_path / "in" / host)
    for paths in ([tmp_path / "in"], sorted((tmp_path / "in").iterdir()), [tmp_path / "packed"]):
        assert read(*paths).machines.keys() == {"exec1", "exec2"}
    assert read(tmp_path / "in" / "exec1").machines.keys() == {UNNAMED}


def test_rotated_and_compressed_files_come_oldest_first(tmp_path):
    write(tmp_path / "StartLog", lines(2, day=9))
    write(tmp_path / "StartLog.old.gz", gzip.compress(lines(2, day=8).encode()))
    write(tmp_path / "StartLog.20260107T000000.xz", lzma.compress(lines(2, day=7).encode()))
    write(tmp_path / "StartLog.1", bz2.compress(lines(2, day=6).encode()))
    assert [iso_time(each.time)[8:10] for each in read(tmp_path).records[::2]] == ["06", "07", "08", "09"]


def test_zstd(tmp_path):
    packed = zstd.compress(lines(9000).encode())
    assert len(read(write(tmp_path / "StartLog.zst", packed)).records) == 9000
    damaged = read(write(tmp_path / "cut" / "StartLog.zst", packed[:-9]), write(tmp_path / "MasterLog", LINE))
    assert ["damaged or cut short" in spot.why for spot in damaged.blind_spots] == [True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_name_reads_the_same_in_every_encoding(tmp_path, encoding):
    text = "Failed to open /home/josé/données"
    assert read(write(tmp_path / "StartLog", f"01/05/26 09:03:07 {text}\r\n".encode(encoding))).texts == [text]


def test_standard_input_may_be_an_archive(tmp_path):
    write(tmp_path / "exec1" / "StartLog", LINE.replace("Changing", "starter (pid 9) is not responding to the request"))
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.write(tmp_path / "exec1" / "StartLog", "exec1/StartLog")
    program = "from support.log_files import read; print(*read('-').machines)"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program], input=data.getvalue(), capture_output=True, env=environment)
    assert (done.stdout, done.stderr) == (b"exec1\n", b"")


def test_claim_id_files_are_never_opened(tmp_path):
    secret = write(tmp_path / "log" / ".startd_claim_id.slot1", LINE.replace("Busy", "secret"))
    write(tmp_path / "log" / "StartLog", LINE)
    (tmp_path / "log" / "MasterLog").symlink_to(secret)
    os.mkfifo(tmp_path / "log" / "SchedLog")
    archive = shutil.make_archive(str(tmp_path / "all"), "tar", tmp_path / "log")
    for paths in ([tmp_path / "log"], [archive], [secret, tmp_path / "log" / "StartLog"]):
        assert read(*paths).texts == ["Changing activity: Idle -> Busy"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"Dear all,\nnothing works.\n",
        b"2026-01-05 09:03:07 INFO server started\n" * 5,
        b"Jan  5 09:03:07 web sshd[17]: Accepted publickey\n" * 5,
        b"1767603787 42\n" * 5,
        b'{\n "kinds": []\n}\n',
        random.Random(1).randbytes(9000),
        gzip.compress(b"\0" * 9_000_000),
    ],
    ids=range(8),
)
def test_input_without_a_record_is_refused(tmp_path, content):
    with pytest.raises(Problem, match=r"No HTCondor log record was found in .*notes"):
        read(write(tmp_path / "notes", content))


def test_missing_path(tmp_path):
    with pytest.raises(Problem, match="No such file"):
        read(write(tmp_path / "StartLog", LINE), tmp_path / "absent")


def test_cut_off_archive_gives_what_it_has_and_a_blind_spot(tmp_path):
    whole = gzip.compress(lines(50_000).encode())
    sink = read(write(tmp_path / "StartLog.gz", whole[: len(whole) // 2]))
    assert len(sink.records) > 20_000
    assert [("cut short" in spot.why, spot.blocking) for spot in sink.blind_spots] == [(True, True)]


@pytest.mark.parametrize("form", ["gztar", "xztar", "zip", "tar"])
def test_damaged_archives_never_raise_anything_but_a_problem(tmp_path, form):
    write(tmp_path / "in" / "StartLog", lines(300))
    with open(shutil.make_archive(str(tmp_path / "a"), form, tmp_path / "in"), "rb") as file:
        whole, chance, refused = file.read(), random.Random(7), 0
    for _ in range(40):
        data = bytearray(whole)
        data[chance.randrange(len(data))] ^= 0xFF
        try:
            refused += bool(read(write(tmp_path / "sent", bytes(data[: chance.choice([None, 700])]))).blind_spots)
        except Problem:
            refused += 1
    assert refused


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_line_beyond_the_limit(tmp_path, pack):
    sink = read(write(tmp_path / "StartLog", pack(LINE.encode() * 3 + b"x" * (9 << 20) + b"\n")))
    assert len(sink.records) == 3
    assert [("limit of 8 MiB" in spot.why, spot.blocking) for spot in sink.blind_spots] == [(True, True)]


def test_archive_that_declares_too_much_is_refused_unread(tmp_path):
    member = tarfile.TarInfo("StartLog")
    member.size = 40 << 30
    with pytest.raises(Problem, match="limit of 32 GiB"):
        read(write(tmp_path / "logs.tgz", gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + LINE.encode() * 99)))


def test_limits_of_ratio_and_depth(tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "RATIO_FROM", 1 << 20)
    with pytest.raises(Problem, match="1,000 times its size"):
        read(write(tmp_path / "StartLog.bz2", bz2.compress(LINE.encode() * 50_000)))
    data = LINE.encode()
    for _ in range(8):
        data = gzip.compress(data)
    with pytest.raises(Problem, match="levels deep"):
        read(write(tmp_path / "StartLog.gz", data))


def dated(path, day):
    os.utime(path, (datetime.fromisoformat(day).timestamp(),) * 2)
    return path


def test_missing_year_is_the_latest_that_fits_the_files_end(tmp_path):
    log = dated(write(tmp_path / "StartLog", "12/20 10:00:00 a\n12/31 10:00:00 b\n1/2 10:00:00 c\n"), "2026-12-25")
    assert [iso_time(each.time)[:10] for each in read(log).records] == ["2025-12-20", "2025-12-31", "2026-01-02"]


def test_log_without_years_takes_them_from_one_that_came_with_it(tmp_path):
    write(tmp_path / "SchedLog", "03/27/19 15:09:00 a\n")
    write(tmp_path / "job.log", "001 (110.000.000) 03/27 15:09:41 Job executing on host: <198.51.100.1:9618>\n...\n")
    assert {iso_time(each.time)[:10] for each in read(tmp_path).records} == {"2019-03-27"}


def test_day_first_format_is_inferred(tmp_path):
    log = write(tmp_path / "StartLog", "12/03/26 23:59:00 a\n13/03/26 00:01:00 b\n")
    assert [iso_time(each.time)[:10] for each in read(log).records] == ["2026-03-12", "2026-03-13"]


def test_slots_are_rebuilt_as_the_log_left_them(tmp_path):
    log = captured("healthy/exec1/StartLog")
    end = log.index(b"\n", log.index(b"slot1_2: Changing activity: Idle -> Busy"))
    slots = {slot.name: slot for slot in read(write(tmp_path / "StartLog", log[:end])).machines[UNNAMED].slots}
    assert [(slot.name, slot.kind, slot.state, slot.activity, slot.job) for slot in slots.values()] == [
        ("slot1", SlotKind.PARTITIONABLE, "Unclaimed", "Idle", None),
        ("slot1_1", SlotKind.DYNAMIC, "Claimed", "Busy", "1.0"),
        ("slot1_2", SlotKind.DYNAMIC, "Claimed", "Busy", "1.2"),
        ("slot1_3", SlotKind.DYNAMIC, "Claimed", "Idle", None),
    ]
    assert (slots["slot1_1"].user, slots["slot1_1"].memory_mb) == ("alice@example.org", 128)
    assert [slot.name for slot in read(write(tmp_path / "StartLog", log)).machines[UNNAMED].slots] == ["slot1"]


async def test_the_tail_can_be_paged_before_the_rules_have_a_record(tmp_path):
    text = lines(50_000) + "01/05/26 10:00:00 Capability <192.0.2.32:3>#4410027311\n"
    source, sink = FileSource([write(tmp_path / "StartLog.gz", gzip.compress(text.encode()))], None), Collected()
    shown = asyncio.Event()
    sink.show = lambda _: (shown.set(), reading.cancel())
    reading = asyncio.ensure_future(source.run(sink))
    await shown.wait()
    (entry,) = await source.call(UNNAMED, LIST_FILES, {})
    page = await source.call(UNNAMED, READ, {"name": entry["name"], "file": entry["file"]})
    assert (sink.records, entry["end"]) == ([], len(text))
    assert page["text"] == text[page["offset"] :].replace("4410027311", "*" * 10)
    with pytest.raises(Problem, match="log files"):
        await source.call(UNNAMED, AD, {})


async def test_cancelling_ends_the_unpacking_of_an_endless_pipe(tmp_path):
    os.mkfifo(tmp_path / "StartLog")
    closed = threading.Event()

    def pour():
        with pytest.raises(BrokenPipeError), open(tmp_path / "StartLog", "wb", buffering=0) as pipe:
            while not closed.wait(0.001):
                pipe.write(LINE.encode() * 500)
        closed.set()

    threading.Thread(target=pour, daemon=True).start()
    sink = Collected()
    sink.report_progress = lambda progress: progress and progress.done and reading.cancel()
    reading = asyncio.ensure_future(FileSource([tmp_path / "StartLog"], None).run(sink))
    with pytest.raises(asyncio.CancelledError):
        await reading
    assert await asyncio.to_thread(closed.wait, 60)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs a second core")
def test_the_second_process_gives_the_same_records(pool_logs, monkeypatch):
    alone = read(pool_logs).records
    monkeypatch.setattr(second_process, "PAYS_FROM", 0)
    assert read(pool_logs).records == alone
    monkeypatch.setattr(second_process, "_START", "raise MemoryError")
    with pytest.raises(Problem, match="reads the logs failed: MemoryError"):
        read(pool_logs)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs a second core")
@pytest.mark.parametrize("packed", [False, True])
def test_a_second_process_that_was_started_ahead_is_used_or_ended(tmp_path, monkeypatch, packed):
    text = captured("faults/exec1/StartLog")
    log = write(tmp_path / "StartLog.gz", gzip.compress(text)) if packed else write(tmp_path / "StartLog", text)
    alone, records, children = read(log).records, [], []
    start = asyncio.create_subprocess_exec

    async def noted(*args, **options):
        children.append(await start(*args, **options))
        return children[-1]

    monkeypatch.setattr(second_process, "PAYS_FROM", 0)
    monkeypatch.setattr(asyncio, "create_subprocess_exec", noted)
    asyncio.run(FileSource([log], None).scan(None, records.extend))
    assert records == alone
    assert [psutil.pid_exists(child.pid) for child in children] == [False]


@pytest.mark.parametrize("looked_at", [0, 1, 3, 100])
def test_looking_ahead_walks_no_folder_twice_and_loses_no_file(tmp_path, monkeypatch, looked_at):
    files = [write(tmp_path / host / name, LINE) for host in ("a", "b") for name in ("MasterLog", "StartLog")]
    walked, walk = [], os.walk
    monkeypatch.setattr(os, "walk", lambda top, **options: walked.append(top) or walk(top, **options))
    folders = [str(tmp_path / "a"), str(tmp_path / "b")]
    listing = Listing([*folders, str(files[0])])
    assert [file.name.shown for file in listing.first_files(looked_at)] == list(map(str, files[:looked_at]))
    assert [entry.name.shown for entries in listing.entries.values() for entry in entries] == list(map(str, files))
    assert walked == folders


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(copies):
        log = write(tmp_path / "SchedLog", captured("healthy/head/SchedLog") * copies)
        tracemalloc.start()
        asyncio.run(FileSource([log], None).scan(frozenset([b"Started shadow"]), lambda _: None))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(140) < peak(70) + 1e6  # 8 MB more log
