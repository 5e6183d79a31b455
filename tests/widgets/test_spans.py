from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from condortop.model.text import printable
from condortop.themes.ascii import to_ascii
from condortop.widgets.base.spans import fit, text_of, wrap

texts = st.text("ab /[]\t\n\x1b日é─", max_size=60)
seeded = settings(derandomize=True, deadline=None)


@seeded
@given(texts, st.integers(0, 30), st.booleans())
def test_fit_gives_exactly_the_width_and_nothing_that_a_terminal_obeys(text, width, right):
    fitted = text_of(fit(text, width, right))
    assert cell_len(fitted) == width
    assert fitted.isprintable()


@seeded
@given(texts, st.integers(4, 30), st.integers(0, 10))
def test_wrap_loses_nothing_and_keeps_within_the_width(text, width, indent):
    lines = [text_of(line) for line in wrap(text, width, indent)]
    assert max(map(cell_len, lines)) <= width
    assert "".join("".join(lines).split()) == "".join(printable(text, keep_newlines=True).split())


@seeded
@given(texts.map(printable))
def test_ascii_keeps_the_width(text):
    assert to_ascii(text).isascii()
    assert len(to_ascii(text)) == cell_len(text)
