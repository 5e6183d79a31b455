"""docs/findings.md says what the code does."""

import re
from pathlib import Path

import pytest

from condortop.diagnosis.logs import limits as logs
from condortop.diagnosis.machine import limits as machine
from condortop.diagnosis.pool import limits as pool
from condortop.engine.config.settings import load_config

PAGE = (Path(__file__).parents[2] / "docs" / "findings.md").read_text()


@pytest.mark.parametrize("family", [logs, machine, pool])
def test_every_kind_and_threshold_is_there(family):
    for kind, values in family.DEFAULTS.items():
        row = re.search(rf"^\| `{kind}` \| (?:critical|warning|job).*", PAGE, re.MULTILINE)
        assert row or kind == "logs", kind
        place = row[0] if row and kind != "black-hole" else PAGE
        assert [name for name, value in values.items() if f"`{name}` = {value}" not in place] == [], kind


def test_the_example_configuration_loads(tmp_path):
    (tmp_path / "config.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    tuning = load_config(tmp_path / "config.toml").tuning
    assert (tuning.limits["eviction-loop"], tuning.site_rules[0].kind) == ({"count": 5}, "stale-mount")
