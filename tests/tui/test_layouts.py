import pytest

from condortop.tui.layouts import GRID_COLUMNS, LAYOUTS, POOL_LAYOUTS, layout_for


@pytest.mark.parametrize("layout", LAYOUTS + POOL_LAYOUTS)
def test_every_layout_holds_the_four_panes_and_fills_the_room(layout):
    assert [name for band in layout.bands for name in band.panes] == ["slots", "processes", "findings", "log"]
    assert {sum(band.panes.values()) for band in layout.bands} == {GRID_COLUMNS}
    for needs in ({}, {"findings": 1}, {"log": 0}, {"slots": 2, "processes": 2, "findings": 1}):
        assert sum(layout.heights("slots", 40, needs)) == 40


def test_on_a_small_terminal_the_focused_pane_grows_and_an_empty_one_shrinks():
    layout = layout_for(80, 24)
    assert layout.heights("log", 20, {})[3] > layout.heights("slots", 20, {})[3]
    assert layout.heights("slots", 20, {"findings": 1})[2] == 2
    assert layout.heights("slots", 20, {"findings": 0, "log": 0})[2:] == [1, 1]
