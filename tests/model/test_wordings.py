"""A line's wording never hides a literal or a pattern that a plain search finds."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from condortop.diagnosis.messages.catalogue import MESSAGES
from condortop.diagnosis.unexplained import harmless
from condortop.model.literals import alternatives_of
from condortop.model.wordings import Patterns, Wordings

TEXTS = st.text(" \t/.:#aAbxyZ01(é", max_size=8).map(str.encode)


@given(literals=st.lists(TEXTS, min_size=1, max_size=5), before=TEXTS, after=TEXTS)
def test_a_literal_is_found_whatever_stands_around_it(literals, before, after):
    wordings = Wordings(literals)
    for literal in literals:
        assert literal in wordings.of(before + literal + after).literals


def test_lines_that_differ_in_their_names_have_one_wording():
    wordings = Wordings([b"Started shadow for", b"was REFUSED", b"nable to"], is_cue=lambda word: word == b" oops ")
    one = wordings.of(b"Started shadow for kim on slot1@wn7.north.org")
    assert one == wordings.of(b"Started shadow for sunny on slot1_4@gpu-x.south.org")
    assert one == ({b"Started shadow for"}, set())
    assert wordings.of(b"Unable to read /home/oops/x") == ({b"nable to"}, {"\t oops "})


@pytest.mark.parametrize(
    ("pattern", "alternatives"),
    [
        (r"one|t(?:w|oo)|[|]\|", ["one", "t(?:w|oo)", r"[|]\|"]),
        (r"(?i)one|two", [r"(?i)one|two"]),
        (r"(a)|(b)\2", [r"(a)|(b)\2"]),
    ],
)
def test_alternatives(pattern, alternatives):
    assert alternatives_of(pattern) == alternatives


def test_patterns_agree_with_a_plain_search_for_each_harmless_line():
    tables = {
        "routine": harmless._AT_START + harmless._AT_WORK,
        "end": harmless._NORMAL_ENDS,
        "passing": harmless._PASSING,
    }
    plain = {meaning: re.compile("|".join(table)) for meaning, table in tables.items()}
    phrases = [re.sub(r"\\(?=\W)|\(\?:|[\^$]", "", part) for each in plain.values() for part in each.pattern.split("|")]
    phrases += [message.sample for message in MESSAGES] + ["Shadow pid 7 for job 1.0 exited with status 100"]
    patterns, chance, found = Patterns(tables), random.Random(24), set()
    for phrase in phrases:
        for line in (phrase, f"/home/{chance.random()}{phrase}x", f"{chance.choice(phrases)} {phrase}"):
            expected = next((meaning for meaning, pattern in plain.items() if pattern.search(line)), None)
            assert patterns.first_meaning(line) == expected, line
            found.add(expected)
    assert found == {None, *tables}
