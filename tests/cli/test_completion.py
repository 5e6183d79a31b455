import subprocess

import pytest

from support.recordings import condortop


def completed(script, *words):
    program = f'{script}\nCOMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _shtab_condortop; echo "${{COMPREPLY[@]}}"'
    done = subprocess.run(["bash", "-c", program, "bash", "condortop", *words], capture_output=True, text=True)
    return done.stdout.split()


def test_bash_completes_commands_options_choices_and_files(tmp_path, monkeypatch):
    script = condortop("completion", "bash").stdout
    monkeypatch.chdir(tmp_path)
    (tmp_path / "night.ctr").touch()
    assert completed(script, "che") == ["check"]
    assert completed(script, "kill", "--dry") == ["--dry-run"]
    assert completed(script, "hold", "--us") == ["--user"]
    assert completed(script, "check", "--format", "pro") == ["prometheus"]
    assert completed(script, "restart", "sta") == ["startd"]
    assert completed(script, "--replay", "ni") == ["night.ctr"]


@pytest.mark.parametrize("shell", ["zsh", "tcsh", "fish"])
def test_other_shells_get_a_script(shell):
    done = condortop("completion", shell)
    assert done.returncode == 0 and "dry-run" in done.stdout
