"""What is missing on a node, and SSH from Windows. test_faults.py watches the node from a Linux head."""

import shutil

import pytest

from support.terminal import Terminal
from support.windows import WINE


def test_what_to_install_is_named(node):
    with node.serving(WINDOWS_PATH=r"C:\condor\bin"):
        done = node.run_on_head("check", "--host", "node")
        assert done.returncode == 3
        assert "has no Python 3.6 or later" in done.stdout
        assert "py -m pip install psutil" in done.stdout

        # A virtual environment has none of the libraries of the Python that made it.
        node.script("on", "python", "-m", "venv", "--without-pip", "--clear", r"C:\Bare Python")
        with node.settings.open("a") as file:
            file.write("python = 'C:\\Bare Python\\Scripts\\python.exe'\n")
        done = node.run_on_head("check", "--host", "node")
        assert done.returncode == 3
        assert r'"C:\Bare Python\Scripts\python.exe" -m pip install psutil' in done.stdout


def test_from_windows_the_host_key_and_the_password_are_asked_for(node):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    folder = node.drive / "ssh"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "condortop.toml").write_text("[ssh]\nconfig_file = 'C:\\ssh\\config'\n")
    with node.serving():
        lines = ["HostName 127.0.0.1", f"Port {node.port}", "User carol", r"UserKnownHostsFile C:\ssh\known_hosts"]
        (folder / "config").write_text("\n".join(lines))
        check = ["condortop", "check", "--config", r"C:\ssh\condortop.toml", "--host", "node"]
        with Terminal([WINE, "on", *check]) as terminal:
            terminal.shows("is unknown", "(yes/no)")
            terminal.type("yes\r")
            terminal.shows("assword")
            terminal.type("correct horsy")
            terminal.press("BSpace", "e", "Enter")
            screen = terminal.shows("[exit")
    assert "OK: nothing wrong on exec1.example.org" in screen
    assert "[exit 0]" in screen
    assert "correct" not in screen
    assert (folder / "known_hosts").read_text().startswith(f"[127.0.0.1]:{node.port} ssh-ed25519")
