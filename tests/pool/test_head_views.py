"""Priorities, waste, trends, settings and machines' states on a real head, at 80x24."""

import re

import pytest

from support.pool import CONDORTOP
from support.terminal import Terminal
from support.waiting import wait_until


@pytest.fixture(scope="module")
def head(new_pool, version):
    with new_pool(version=version) as pool:
        pool.configure("head", "GROUP_NAMES = physics", "GROUP_QUOTA_physics = 6", "NEGOTIATOR_UPDATE_INTERVAL = 2")
        pool.configure("exec2", "START = false", "RESERVED_DISK = 7", "SITE_PASSWORD = hunter2")
        pool.submit("exec sleep 86400", "request_cpus = 4", "accounting_group = physics", "batch_name = greedy")
        pool.submit("exec sleep 86400", "batch_name = modest")
        wait_until(lambda: pool.sh("head", "condor_status -af Activity").count("Busy") == 2, "two running jobs")
        with Terminal(pool.argv("head", CONDORTOP), 80, 24) as terminal:
            terminal.shows("1 Pool", "6 Jobs  7 Users  8 Waste", "warnings and job events")
            yield pool, terminal


def matches(terminal, pattern):
    wait_until(lambda: re.search(pattern, terminal.screen(), re.DOTALL), terminal.screen, 120)


def test_machines_count_cpus_and_say_when_they_refuse_jobs(head):
    _, terminal = head
    matches(terminal, r"exec1 +5 of 8 CPUs.*exec2 +refuses jobs")


def test_users_have_their_priority_factor_and_quota(head):
    _, terminal = head
    terminal.press("7")
    in_physics = r"physics +1 +4 +4/6 .*alice +1 +4 [^\n]* 1,000"
    matches(terminal, rf"USE/QUOTA.*PRIORITY +FACTOR.*{in_physics}.*no group.*alice +1 +1 ")


def test_waste_lists_the_running_clusters_and_does_not_judge_new_ones(head):
    _, terminal = head
    terminal.press("8")
    matches(terminal, r"1 greedy +alice .* too new.*2 modest")


def test_trends_have_the_load_and_the_daemons_health(head):
    _, terminal = head
    terminal.press("9")
    matches(
        terminal,
        r"2 running +[ ▁-█]+.*5 CPUs claimed.*0 completed.*0 failed.*now"
        r".*schedd head +busy \d+%, 2 of .*negotiator head +busy \d+%, cycle",
    )


def test_the_odd_setting_leads_to_its_file_and_line_and_no_secret_shows(head):
    _, terminal = head
    terminal.press("0")
    terminal.shows("Settings of head", "from files", timeout=120)
    terminal.press("c")
    screen = terminal.shows("2 of 2 machines compared", "exec2: false; exec1: the default", "SITE_PASSWORD")
    assert screen.index("START") < screen.index("NETWORK_INTERFACE") and "hunter2" not in screen
    terminal.press("g", "Right", "Down", "Enter")
    terminal.shows("Settings of exec2", "RESERVED_DISK", "90-test:2", timeout=120)


def test_a_node_that_shuts_down_keeps_its_row(head):
    pool, terminal = head
    terminal.press("5")
    pool.sh("exec2", "condor_off -fast -daemon master")
    matches(terminal, r"exec2 +shut down")
