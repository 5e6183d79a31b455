"""Writes a schedd's history of many jobs that vary as a site's do: `make_history.py SEED_HISTORY JOBS DAYS >history`.

Each ad is the first one of a real history, with other names, times and results. It needs only the standard library.
"""

import random
import re
import sys
import time
from collections.abc import Iterator

USERS, MACHINES = 150, 2000
_WORDS = ("align", "sim", "reco", "fit", "scan", "train", "blast", "merge", "skim", "fold", "dock", "render")


def _jobs(count: int, days: float) -> Iterator[dict[str, object]]:
    chance, now = random.Random(1), int(time.time())
    cluster = proc = size = 0
    owner = batch = ""
    for number in range(count):
        if proc >= size:
            cluster, proc, size = cluster + 1, 0, chance.choice((1, 1, 1, 1, 5, 20, 200))
            owner = f"{chance.choice(_WORDS)}er{chance.randrange(USERS // len(_WORDS))}"
            batch = f"{chance.choice(_WORDS)}_{chance.getrandbits(24):x}"
        ended = int(now - days * 86400 * (1 - number / count))
        ran, lost = chance.randrange(5, 20_000), chance.choice((0,) * 19 + (chance.randrange(1, 5000),))
        first_start = ended - ran - lost
        queued = first_start - chance.randrange(4000)
        job: dict[str, object] = {
            "ClusterId": cluster,
            "ProcId": proc,
            "GlobalJobId": f'"head.example.org#{cluster}.{proc}#{queued}"',
            "Owner": f'"{owner}"',
            "JobBatchName": f'"{batch}"',
            "Iwd": f'"/home/{owner}/{batch}/{proc}"',
            "Arguments": f'"--seed {chance.getrandbits(40)}"',
            "LastRemoteHost": f'"slot1_{chance.randrange(1, 64)}@node{chance.randrange(MACHINES):04}.example.org"',
            "ExitCode": chance.choice((0,) * 12 + (1, 2, 127)),
            "QDate": queued,
            "JobStartDate": first_start,
            "JobCurrentStartDate": ended - ran,
            "CompletionDate": ended,
            "EnteredCurrentStatus": ended,
            "CommittedTime": ran,
            "RemoteWallClockTime": float(ran + lost),
            "NumShadowStarts": 2 if lost else 1,
            "LastVacateTime": ended - ran if lost else "undefined",
        }
        yield job
        proc += 1


def main() -> None:
    with open(sys.argv[1]) as seed:
        real = dict(re.findall(r"(?m)^(\w+) = (.*)$", seed.read().partition("\n*** ")[0]))
    offset = 0
    for job in _jobs(int(sys.argv[2]), float(sys.argv[3])):
        ad = "".join(f"{name} = {value}\n" for name, value in {**real, **job}.items())
        names = " ".join(f"{name} = {job[name]}" for name in ("ClusterId", "ProcId", "Owner", "CompletionDate"))
        offset += sys.stdout.write(f"{ad}*** Offset = {offset} {names}\n")


if __name__ == "__main__":
    main()
