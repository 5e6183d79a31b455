"""condortop runs no program that a job or an ordinary user could have put in its way."""

import shutil

from support.waiting import wait_until

SITE_FOLDER = "C:\\condor\\bin\\"


def assert_only_the_sites_tools_ran(node):
    assert SITE_FOLDER + "condor_config_val.exe" in node.tools_run()
    assert [path for path in node.tools_run() if not path.startswith(SITE_FOLDER)] == []


def test_a_master_that_a_job_starts_is_not_trusted(node):
    for name in ("master", "config_val", "status"):
        node.copy_standin(node.sandbox / "glidein" / f"condor_{name}.exe")
    # One stays below the job. The other two have lost their parent, and the last is the site's own program.
    node.have_job_run(r"glidein\condor_master.exe -f")
    node.have_job_run(r"C:\detach.exe glidein\condor_master.exe -f")
    node.have_job_run(r"C:\detach.exe C:\condor\bin\condor_master.exe -f")
    wait_until(lambda: len(node.pids("condor_master")) == 4, "the job's masters")
    code, report = node.check()
    assert_only_the_sites_tools_ran(node)
    assert (code, report["findings"]) == (0, [])
    assert len([spot for spot in report["blind_spots"] if "not the service's" in spot["why"]]) == 3


def test_no_folder_that_a_user_can_create_is_searched(node, monkeypatch):
    """With the service stopped, no master leads to the tools."""
    folders = [node.drive / name for name in ("bin", "usr", "anyones")]
    for folder in ("bin", "usr/sbin", "anyones"):
        for name in ("condor_config_val.exe", "condor_status.exe", "nvidia-smi.exe"):
            node.copy_standin(node.drive / folder / name)
    monkeypatch.setenv("WINDOWS_PATH", r"C:\anyones;C:\Python;C:\Python\Library\bin")
    try:
        assert node.check()[0] == 0
        node.script("on", "sc", "stop", "condor")
        wait_until(lambda: "EXITING" in node.log("MasterLog"), "the service to stop")
        _, report = node.check()
    finally:
        for folder in folders:
            shutil.rmtree(folder)
    assert_only_the_sites_tools_ran(node)
    assert "condor_master is not running" in str(report["blind_spots"])
