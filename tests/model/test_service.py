import pytest

from condortop.model.service import OutOfService, ServiceState, needing_attention
from support.ads import EXEC1, EXEC2, Ads, note_drain

SLOT = f"slot1@{EXEC1}"
MASTER = "DaemonMaster"
DAY = 86400


@pytest.fixture
def ads():
    return Ads()


def listed(ads, **advance):
    ads.advance(5, **advance)
    return needing_attention(ads.pool)


def test_a_drained_machine_stays_listed_until_its_note_is_removed(ads):
    assert listed(ads) == []
    began = ads.now
    note_drain(ads, EXEC1)
    noted = OutOfService(EXEC1, ServiceState.DRAINING, "new kernel", "carol@head", began, 3)
    assert listed(ads, updating=()) == [noted]  # its slots' ads are still the old ones
    ads.update_slot(SLOT, Draining=True, DrainReason="new kernel", LastDrainStartTime=began)
    assert listed(ads) == [noted]
    ads.remove(EXEC1)
    assert listed(ads) == [noted._replace(state=ServiceState.STARTD_OFF, jobs=0)]
    ads.send("pool_daemons", gone=[[MASTER, EXEC1]])
    assert listed(ads) == [noted._replace(state=ServiceState.LEFT, jobs=0)]
    ads.send("pool_daemons", gone=[["CondortopDrain", EXEC1]])
    assert listed(ads) == []


def test_a_drain_that_was_ended_otherwise_is_not_called_out_of_service(ads):
    note_drain(ads, EXEC1)
    [row] = listed(ads)
    assert (row.state, row.state.takes_jobs) == (ServiceState.BACK, True)


@pytest.mark.parametrize(
    ("reason", "who", "why"), [("by dave", "dave", ""), ("by command", "", "by command"), ("bad fan", "", "bad fan")]
)
def test_a_drain_by_hand_is_not_given_to_whoever_drained_it_before(ads, reason, who, why):
    note_drain(ads, EXEC1)
    ads.update_slot(SLOT, Draining=True, DrainReason=reason, LastDrainStartTime=ads.now + 1)
    assert [(row.who, row.why, row.since) for row in listed(ads)] == [(who, why, ads.now - 4)]


def test_a_startd_that_was_switched_off_by_hand_is_listed_once_its_slots_have_gone(ads):
    ads.update_daemon(MASTER, EXEC2, STARTD_StartTime=0)
    assert listed(ads) == []
    ads.remove(EXEC2)
    assert listed(ads) == [OutOfService(EXEC2, ServiceState.STARTD_OFF)]


def test_only_a_plain_false_start_takes_a_machine_out_of_service(ads):
    ads.update_slot(SLOT, **{"START =?= false": True})  # as for START = TARGET.Project =?= "bio"
    assert listed(ads) == []
    ads.update_slot(SLOT, **{'unparse(START) == "false"': True})
    assert [row.state for row in listed(ads)] == [ServiceState.REFUSING]


def test_a_machine_that_only_misses_the_constraint_is_not_said_to_be_off():
    ads = Ads(constraint="Cpus > 4")
    note_drain(ads, EXEC1)
    ads.remove(EXEC1)
    assert listed(ads) == []


@pytest.mark.parametrize(
    ("master_file_age", "startd_file_age", "needs_restart"),
    [(30 * DAY, 30 * DAY + 40, False), (60, 30 * DAY, True), (9 * DAY, 30 * DAY, True), (-DAY, -DAY, False)],
)
def test_programs_newer_than_the_running_daemons_need_a_restart(ads, master_file_age, startd_file_age, needs_restart):
    files = {"MASTER_Timestamp": ads.now - master_file_age, "STARTD_Timestamp": ads.now - startd_file_age}
    ads.update_daemon(MASTER, EXEC1, STARTD_StartTime=ads.now - DAY, **files)
    assert [row.state for row in listed(ads)] == [ServiceState.NEEDS_RESTART] * needs_restart


def test_a_master_of_another_version_than_its_startd_needs_a_restart(ads):
    ads.update_daemon(MASTER, EXEC1, CondorVersion="$CondorVersion: 23.0.1 2024-01-01 $")
    assert [row.why for row in listed(ads)] == ["its master runs 23.0.1, and its startd 23.9.6"]
