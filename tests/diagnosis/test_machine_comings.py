import pytest

from condortop.diagnosis.facts.machine_comings import NEEDLES, MachineComings
from condortop.model.log import LogKind, LogRecord
from condortop.model.pool import DaemonAd

UP = "** condor_collector (CONDOR_COLLECTOR) STARTING UP"
LISTED = 'StartdAd     : Inserting ** "< slot1@a , 192.0.2.7 >"'
WITHDRAWN = '\t\t**** Removed(1) Machine ad(s): "< slot1@a >"'
EXPIRED = '\t\t**** Removing stale ad: "< slot1@a >"'
DYNAMIC = 'MachineSlotAd: Inserting ** "< slot1_4@a >"'


def told(lines, *masters):
    records = [LogRecord("cm", "CollectorLog", LogKind.COLLECTOR, time, True, None, -1, text) for time, text in lines]
    return [(each.time, each.text) for each in MachineComings(records).happenings(masters)]


def master(started, startd_started=None):
    return DaemonAd("MASTER", "a", "a", 0, started, startd_started=startd_started)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([(5000, LISTED), (5000, LISTED)], [(5000, "joined the pool")]),
        ([(10, UP), (200, LISTED)], []),
        ([(5000, DYNAMIC)], []),
        ([(10, WITHDRAWN), (10, WITHDRAWN)], [(10, "left the pool")]),
        ([(10, WITHDRAWN), (70, LISTED)], [(70, "restarted, and was away for 1m00s")]),
        ([(10, WITHDRAWN), (7210, LISTED)], [(10, "left the pool"), (7210, "came back after 2h00m")]),
        ([(10, EXPIRED), (70, LISTED)], [(10, "fell silent, and its ads expired"), (70, "came back after 1m00s")]),
    ],
)
def test_what_the_collectors_log_tells(lines, expected):
    assert told(lines) == expected


def test_a_start_in_an_ad_is_a_restart_only_if_the_log_would_have_shown_a_newcomer():
    assert told([(10, UP)], master(5000, 5000)) == [(5000, "restarted")]
    assert told([], master(5000, 5000)) == [(5000, "started HTCondor")]
    assert told([(10, UP), (5003, LISTED)], master(5000, 5000)) == [(5003, "joined the pool")]


def test_the_probe_is_asked_for_each_of_these_lines_and_no_dynamic_slots():
    wanted = [line for line in (UP, LISTED, WITHDRAWN, EXPIRED, DYNAMIC) if any(each in line for each in NEEDLES)]
    assert wanted == [UP, LISTED, WITHDRAWN, EXPIRED]
