"""`analyses` holds what a real 23.9 `condor_q -better-analyze` printed."""

from pathlib import Path

import pytest

from condortop.diagnosis.queue.held import why_held
from condortop.diagnosis.story.better_analyze import read_analysis


def analysis(name):
    return (Path(__file__).with_name("analyses") / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("one", "no slot meets its requirement Memory > 999999."),
        ("memory", "no slot meets its requirement TARGET.Memory >= RequestMemory, where RequestMemory = 99999 (mb)."),
        ("alternatives", "no slot meets its requirement HasFoo || HasBar."),
        ("nested", 'no slot meets its requirement Arch == "ARM" || Arch == "PPC".'),
        ("negated", 'no slot meets its requirement Arch == "ARM".'),
        ("together", 'together: Machine == "exec1.example.org" && Machine == "exec2.example.org".'),
        ("refused", "refuses it by its START expression."),
    ],
)
def test_the_requirement_that_no_slot_meets(name, cause):
    answer = read_analysis("1.0", analysis(name), "no match found ")
    assert answer.sentence.endswith(cause)
    assert answer.stuck


def test_a_job_that_only_has_to_wait_is_not_stuck():
    busy = analysis("one").replace("0 match but are serving", "1 match but are serving")
    answer = read_analysis("1.0", busy, "concurrency limit reached")
    assert "in use" in answer.sentence and "concurrency limit reached" in answer.sentence
    assert not answer.stuck


def test_no_analysis_is_no_verdict():
    assert "does not say why" in read_analysis("1.0", "", "").sentence


def test_a_hold_in_plain_words_and_in_its_own():
    sentence = why_held("1.0", "via condor_hold (by user alice)", 1, 0).sentence
    assert "someone held it with condor_hold" in sentence and "by user alice" in sentence
