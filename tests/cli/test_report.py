import json
import re
import subprocess
import sys
import tarfile
from collections import Counter

import pytest

from condortop.cli.main import main
from condortop.cli.report import excerpts as report_excerpts
from condortop.cli.report import gather as report_gather
from condortop.cli.report.anonymize import Anonymizer
from support.log_files import CASES, ROOT, read, unpack_capture, write

KEY = "9f3c1be07a55d2c48e6b01fa77c3d9e2b4a6f8017c5e3d92"
NAMES = re.compile(r"(?i)alice|exec[12]|\bhead\b|example\.org|192\.0\.2|198\.51\.100|node2|\bep\d|win[12]\b|db8::20")


def report(capsys, logs, output, *options):
    assert main(["report", "--logs", str(logs), "-o", str(output), *options]) == 0
    assert capsys.readouterr().err == ""
    return output


def essence(path):
    return sorted((each.id, each.count, each.since, each.summary) for each in read(path).findings)


def kinds(path):
    return Counter(each.kind for each in read(path).findings)


@pytest.fixture(scope="module")
def pool_logs(tmp_path_factory):
    folder = unpack_capture(tmp_path_factory.mktemp("pool"))
    with (folder / "exec1" / "StartLog").open("a") as log:
        log.write(f"12/25/26 07:07:21 ClaimId (<192.0.2.11:9618>#1798182296#59#{KEY}) not found\n")
    return folder


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_report_of_a_case_gives_its_findings(tmp_path, capsys, case):
    assert essence(report(capsys, case, tmp_path / "plain.txt")) == essence(case)
    anonymous = report(capsys, case, tmp_path / "anonymous.txt", "--anonymize")
    assert kinds(anonymous) == kinds(case)
    assert NAMES.findall(anonymous.read_text()) == []


@pytest.mark.parametrize("name", ["report", "report.txt.gz", "report.tar.gz", "report.tar", "report.zip"])
def test_each_form_gives_the_findings_of_the_pools_logs(tmp_path, capsys, pool_logs, name):
    assert len(essence(pool_logs)) >= 3
    assert essence(report(capsys, pool_logs, tmp_path / name)) == essence(pool_logs)
    assert [each.name for each in tmp_path.iterdir()] == [name]


def test_it_is_short_readable_and_without_secrets(tmp_path, capsys, pool_logs):
    text = report(capsys, pool_logs, tmp_path / "report.txt").read_text()
    assert len(text) < sum(each.stat().st_size for each in pool_logs.rglob("*")) / 8
    assert all(words in text for words in ("CRITICAL daemon-crash", "HTCondor 23.9.6", "==> head/MasterLog", "#59#***"))
    assert KEY[:8] not in text


def test_an_anonymous_archive_names_nobody_even_in_its_paths(tmp_path, capsys, pool_logs):
    path = report(capsys, pool_logs, tmp_path / "report.tgz", "--anonymize")
    with tarfile.open(path) as archive:
        assert NAMES.findall("".join(each.name + archive.extractfile(each).read().decode() for each in archive)) == []
    assert kinds(path) == kinds(pool_logs)


def test_large_logs_are_excerpted_with_their_context(tmp_path, capsys, monkeypatch):
    subprocess.run([sys.executable, ROOT / "benchmarks" / "make_logs.py", tmp_path / "logs", "4"], check=True)
    monkeypatch.setattr(report_gather, "_READ_WHOLE", 0)
    path = report(capsys, tmp_path / "logs", tmp_path / "report.txt")
    assert essence(path) == essence(tmp_path / "logs")
    assert path.stat().st_size < 400_000
    assert "Sending obituary" in path.read_text()  # follows the crash; no rule reads it


def test_it_warns_when_the_stretches_would_not_do(tmp_path, capsys, pool_logs, monkeypatch):
    monkeypatch.setattr(report_excerpts, "_widening", lambda _: [lambda _: False])
    monkeypatch.setattr(report_excerpts, "_context", lambda logs, _: {id(each[0]) for each in logs.values()})
    assert main(["report", "--logs", str(pool_logs), "-o", str(tmp_path / "report.txt")]) == 0
    assert "Warning" in capsys.readouterr().err


def test_a_failure_leaves_the_earlier_file_alone(tmp_path, capsys):
    earlier, log = write(tmp_path / "report.txt", "earlier"), write(tmp_path / "StartLog", "01/05/26 09:03:07 x\n")
    for logs, output, why in [
        (write(tmp_path / "notes", "no log"), earlier, "No HTCondor log record"),
        (log, log, "own input"),
        (log, tmp_path, "is a folder"),
        (log, tmp_path / "absent" / "report.txt", "Cannot write"),
    ]:
        assert main(["report", "--logs", str(logs), "-o", str(output)]) == 3
        assert why in capsys.readouterr().err
    assert (earlier.read_text(), log.stat().st_size, len(list(tmp_path.iterdir()))) == ("earlier", 20, 3)


def test_a_report_of_format_1_can_still_be_read(capsys):
    assert main(["check", "--json", "--logs", str(ROOT / "tests" / "cli" / "report-format-1.txt")]) == 2
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert (finding["kind"], finding["subject"], finding["count"]) == ("stuck-starter", "slot1_1", 1)


def anonymized(text, users=(), hosts=()):
    anonymizer = Anonymizer(users, hosts)
    anonymizer.learn(text)
    return anonymizer.apply(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("slot1_1@wn7.gridka.de, then WN7 and wn70", "slot1_1@host1.site1.example, then host1 and wn70"),
        ("jdoe@uni.edu wrote /data/jdoe/jdoe_run.sh", "user1@site1.example wrote /data/user1/user1_run.sh"),
        ("<10.1.2.3:9618?addrs=10.1.2.3-9618+[2607-f388--7]-9618>",
         "<198.18.0.1:9618?addrs=198.18.0.1-9618+[2001-db8-a--2]-9618>"),
        ("from 2607:f388::7 at 10:04:07", "from 2001:db8:a::1 at 10:04:07"),
        ("Running job as user jdoe", "Running job as user user1"),
        ("'/DC=org/CN=Jane Doe 77' is unmapped", "'/DC=person1/CN=person2' is unmapped"),
        ("CN=Jane Doe,O=Uni", "CN=person1,O=person2"),
        ("ALLOW_WRITE = *.cs.uni.edu, 128.105.* wn7 $(CONDOR_HOST)",
         "ALLOW_WRITE = *.host1.site1.example, 198.18.* host2 $(CONDOR_HOST)"),
        ("FLOCK_TO = cm01, cm02:9619", "FLOCK_TO = host1, host2:9619"),
        ("QUEUE_SUPER_USERS = root, jsmith", "QUEUE_SUPER_USERS = root, user1"),
        ("CONDOR_ADMIN = jane.doe+htc@uni.edu", "CONDOR_ADMIN = user1+user2@site1.example"),
        ("identifiers used for this host: 10.0.0.1,wn9,wn9.farm, hostname size = 1",
         "identifiers used for this host: 198.18.0.1,host1,host1.site1.example, hostname size = 1"),
        ("&PrivNet=farm7&CCBID=10.0.0.1:9618%3falias%3dcm.uni.edu#7",
         "&PrivNet=host1&CCBID=198.18.0.1:9618%3falias%3dhost2.site1.example#7"),
        ('GlobalJobId = "ap40#12.0#17"; Iwd = "/nfs/users/jdoe"',
         'GlobalJobId = "host1#12.0#17"; Iwd = "/nfs/users/user1"'),
        ("from ::ffff:10.1.2.3", "from ::ffff:198.18.0.1"),
        ("ALLOW_ADMIN_COMMANDS = True; rm *.tar.gz on this host. Next", None),
        ("x@submit.uni.edu: between submit and execute hosts",
         "user1@host1.site1.example: between submit and execute hosts"),
        ("alias=host1.uni.edu", "alias=host2.site1.example"),
        ("condor@family 127.0.0.1 23.9.6 libc.so.6 run.sh job.log os_proc.C Foo::bar condor_config.local", None),
    ],
)  # fmt: skip
def test_anonymizer(text, expected):
    assert anonymized(text) == (expected or text)
