"""The key map with every feature plugged in."""

import re
import subprocess
import sys
from collections import Counter

import pytest

from condortop.engine.config.settings import Config, load_config
from condortop.engine.engine import Engine
from condortop.tui.app import CondortopApp
from condortop.tui.help import key_map
from condortop.tui.keymap import import_all_widgets
from condortop.tui.preferences import tables_of
from support.pool import ROOT

MANUAL = (ROOT / "docs" / "keys.md").read_text()


@pytest.fixture
def entries():
    import_all_widgets()
    return [entry for entry in key_map(CondortopApp(Engine(Config())).main) if entry.keys]


def test_the_manual_names_every_key_of_the_main_screen(entries):
    commands = CondortopApp(Engine(Config())).main.commands
    wanted = [each.id for each in entries if each.id in commands or each.id.startswith(("app.", "move.", "table."))]
    assert [name for name in wanted if f"`{name}`" not in MANUAL] == []


def test_no_two_commands_share_a_key(entries):
    commands = CondortopApp(Engine(Config())).main.commands
    together = [each for each in entries if each.id in commands or each.id.startswith(("app.", "move.", "table."))]
    counts = Counter(key for entry in together for key in entry.keys.split())
    assert [key for key, count in counts.items() if count > 1] == ["esc"]  # first the filter, then the zoom


def test_the_manuals_example_and_column_names_are_accepted(tmp_path):
    file = tmp_path / "config.toml"
    file.write_text(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert CondortopApp(Engine(load_config(str(file)))).main.keys_of("actions.do-drain") == "f8"
    rows = re.findall(r"^\| `([\w-]+)` \| (.*) \|$", MANUAL.partition("| Table | Columns |")[2], re.MULTILINE)
    columns = {table: tuple(names.replace("`", "").split()) for table, names in rows}
    tables = tables_of(CondortopApp(Engine(Config(columns=columns))).main)
    assert columns == {name: tuple(each.name for each in table.all_columns) for name, table in tables.items()}


def test_what_the_first_paint_does_not_need_is_not_imported():
    code = (
        "import sys; from condortop.tui.app import CondortopApp; from condortop.engine.engine import Engine;"
        "from condortop.engine.config.settings import Config; CondortopApp(Engine(Config())); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "condortop.tui.main_screen" in loaded
    assert not {"asyncssh", "psutil", "condortop.tui.drill", "condortop.tui.help"} & set(loaded)
    later = ("pool.machines", "widgets.queue.table", "machine.rules", "pool.rules", "parsing.parser", "pool.facts")
    assert [name for name in loaded if name.endswith(later)] == []
