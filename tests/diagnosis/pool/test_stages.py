"""Stages that fail by what the queue shows, each beside its healthy look-alike."""

import copy

import pytest

from support.ads import EXEC1, HEAD, Ads


def stages(ads):
    return [(host, subject) for kind, host, subject in ads.judge() if kind == "stage-failure"]


@pytest.mark.parametrize(("seconds", "spared", "expected"), [(2000, 0, [(EXEC1, "run")]), (600, 0, []), (2000, 1, [])])
def test_a_machine_whose_jobs_all_stay_suspended(seconds, spared, expected):
    ads = Ads()
    for slot in ("slot1_1", "slot1_2", "slot1_3")[spared:]:
        ads.update_slot(f"{slot}@{EXEC1}", Activity="Suspended", EnteredCurrentActivity=ads.now - seconds)
    ads.advance(0)
    assert stages(ads) == expected


def idle_pool_with(change):
    """The busy day with nothing running, and with only the jobs left that ask for too much."""
    ads = Ads("busy-day-25.14")
    analysis = copy.deepcopy(ads.pool.queues[HEAD].analysis)
    analysis["jobs"] = [job for job in analysis["jobs"] if job["id"].startswith("4.")]
    analysis["jobs"][0]["entered"] = analysis["time"] - 3600
    change(analysis)
    ads.remove(*(name for name, ad in ads.slots.items() if ad["State"] == "Claimed"))
    ads.advance(0)
    object.__setattr__(ads.pool.queues[HEAD], "analysis", analysis)
    return ads


def test_a_clause_of_the_sites_that_lets_nothing_run_is_a_fault_and_an_owners_own_is_not():
    def from_the_site(analysis):
        analysis["jobs"][0]["fit"]["unmet"][0]["origin"] = "NEGOTIATOR_SLOT_CONSTRAINT"

    assert stages(idle_pool_with(lambda _: None)) == []
    ads = idle_pool_with(from_the_site)
    assert stages(ads) == [(HEAD, "match")]
    assert "NEGOTIATOR_SLOT_CONSTRAINT" in ads.finding("stage-failure").summary
