from dataclasses import replace
from pathlib import Path

import pytest

from condortop.engine.config import settings as config_module
from condortop.engine.config.settings import Config, load_config
from condortop.engine.engine import Engine
from condortop.model.finding import Severity
from condortop.model.problem import Problem
from condortop.model.tuning import Silence, SiteRule
from condortop.tui.app import CondortopApp

SAMPLE = Path(__file__).parents[1] / "samples" / "config-v1.toml"
RULE = '[[rule]]\nkind = "mine"\ntext = "t"\n'


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    """Writes the `etc`, `xdg` or `user` file."""
    monkeypatch.setattr(config_module, "SITE_FILE", str(tmp_path / "etc/condortop/config.toml"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "xdg"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))

    def write(place, text):
        path = tmp_path / place / "condortop" / "config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    return write


def test_no_file_gives_the_defaults_as_does_one_that_sets_nothing(write):
    assert load_config() == Config()
    assert replace(load_config(write("user", "version = 1")), origins={}) == Config()


def test_the_version_1_sample_is_read():
    config = load_config(str(SAMPLE))
    assert (config.hosts, config.theme, config.read_only) == (("head", "admin@exec1"), "light", True)
    assert (config.interval, config.startd_interval, config.collector_interval) == (1, 20, 30)
    assert (config.schedd_interval, config.history_minutes, config.history_megabytes) == (120, 5, 8)
    assert (config.keys, config.columns) == ({"app.quit": "Q"}, {"slots": ("slot", "state", "job")})
    assert (config.ssh.client, config.ssh.command, config.ssh.handshakes) == ("system", ("ssh", "-4"), 4)
    assert config.rescue_dir == "/srv/rescue"
    assert config.tuning.limits == {"eviction-loop": {"count": 5}}
    assert config.tuning.silences == (Silence("access-denied", "test*.example.org"),)
    assert config.tuning.site_rules == (
        SiteRule("stale-mount", "Stale file handle", "A mount has gone stale", 3, 600, Severity.CRITICAL),
    )


def test_the_user_overrides_the_site_key_by_key(write):
    write("etc", f'theme = "light"\n[ssh]\nhandshakes = 2\n[keys]\na = "x"\n{RULE}pattern = "a"')
    write("xdg", '[intervals]\nrefresh = 5\n[[silence]]\nhost = "a"')
    write("user", 'theme = "dark"\n[ssh]\nkeepalive = 9\n[keys]\nb = "y"\n[[silence]]\nkind = "mine"')
    config = load_config()
    assert (config.theme, config.interval, config.ssh.handshakes, config.ssh.keepalive) == ("dark", 5, 2, 9)
    assert config.keys == {"a": "x", "b": "y"}
    assert config.tuning.silences == (Silence(host="a"), Silence(kind="mine"))


@pytest.mark.parametrize("site", ["etc", "xdg"])
def test_a_sites_read_only_cannot_be_undone(write, site):
    write(site, "read_only = true")
    write("user", "read_only = false")
    assert load_config().read_only
    assert load_config(write("elsewhere", "read_only = false")).read_only


def test_a_named_file_replaces_the_users_and_must_exist(write, tmp_path):
    write("user", 'theme = "light"')
    assert load_config(write("elsewhere", "")).theme is None
    with pytest.raises(Problem, match="No such file"):
        load_config(str(tmp_path / "absent.toml"))


def test_an_unreadable_site_file_is_not_skipped(tmp_path):
    (tmp_path / "etc/condortop/config.toml").mkdir(parents=True)
    with pytest.raises(Problem, match="cannot read"):
        load_config()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("readonly = true", ['"readonly"', 'Did you mean "read_only"?']),
        ('read_only = "yes"', ['"read_only" must be true or false']),
        ("[ssh]\nread_only = true", ['"ssh.read_only"', "top of the file"]),
        ("refresh = 5", ["under [intervals]"]),
        ('client = "system"', ["under [ssh]"]),
        ("zzz = 1", ["Choose from", "theme"]),
        ('hosts = ["a,b"]', ['"hosts[1]" must be one host\'s name']),
        ("[intervals]\nrefesh = 1", ['"intervals.refesh"', '"refresh"']),
        ("[intervals]\nrefresh = true", ["must be a number"]),
        ("[intervals]\nrefresh = nan", ["at least 0.2"]),
        ("[intervals]\nrefresh = inf", ["at most"]),
        ("[intervals]\nrefresh = 1" + "0" * 400, ["out of range"]),
        ("[intervals]\nschedd = 5", ["at least 60"]),
        ("intervals = 2", ["must be a table"]),
        ('hosts = "head"', ["must be a list"]),
        ('hosts = ["-oProxyCommand=x"]', ['"hosts[1]" must be one host\'s name']),
        ('rescue_dir = "here"', ["absolute"]),
        ('[ssh]\nclient = "sytem"', ['"ssh.client"', '"system"']),
        ("[ssh]\ncommand = []", ["a program's name"]),
        ("[thresholds.evicton-loop]\ncount = 1", ['"eviction-loop"']),
        ("[thresholds.eviction-loop]\ncuont = 1", ['"thresholds.eviction-loop.cuont"', '"count"']),
        ("[thresholds.eviction-loop]\ncount = -1", ["at least 0"]),
        ('[[silence]]\nkind = "stuck_starter"', ['"silence[1].kind"', '"stuck-starter"']),
        ("[[silence]]", ["needs a kind"]),
        ('[silence]\nkind = "disk-full"', ["[[silence]]"]),
        (RULE, ['"rule[1].pattern" is missing']),
        (RULE + 'pattern = "("', ["not a regular expression"]),
        (RULE + 'pattern = "a"\nseverity = "critcal"', ['"critical"']),
        ("version = 2\nnews = 1", ["Upgrade"]),
        ("theme = dark", ["not valid TOML", "line 1"]),
        (b"theme = '\xff'", ["not valid TOML"]),
        pytest.param("a = " + "[" * 100_000, ["not valid TOML"], id="deep"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_nearest(write, text, parts):
    path = write("user", text)
    with pytest.raises(Problem) as caught:
        load_config()
    for part in [path, *parts]:
        assert part in str(caught.value)


def test_names_that_the_screen_knows_are_blamed_on_their_file(write):
    site = write("etc", 'theme = "ligth"')
    write("user", "hosts = []")
    config = load_config()
    config.check_name("theme", "dark", ["dark", "light"], "theme")
    with pytest.raises(Problem, match=f'{site}.*"ligth".*"light"'):
        config.check_name("theme", config.theme, ["dark", "light"], "theme")


def test_the_manuals_example_suits_the_screen(write):
    manual = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text(encoding="utf-8")
    example = write("user", manual.split("```toml\n")[1].split("```")[0])
    for path in (example, str(SAMPLE)):
        assert CondortopApp(Engine(load_config(path))).theme == "light"
