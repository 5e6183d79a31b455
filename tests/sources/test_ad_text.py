"""The quick way from condor_status's text to columns agrees with the careful one."""

import pytest

from condortop.probe.condor.ads import read_rows
from condortop.sources.ads.table import AdColumns

NAMES = ["Name", "Cpus", "GPUs"]


@pytest.mark.parametrize(
    "text",
    [
        '"slot1"\t1\tundefined\n"slot2"\t2.5\tundefined',
        '"slot1"\ttrue\tundefined\n"undefined"\t1.000000000000000E-05\t-3',
        '"slot1"\terror\t1',
        "undefined\t1\t2",
        '"a,b"\t{ 1,2 }\t[ a = 1 ]',
        '"caf\\303\\251"\t1\t2',
        '"short"\t1\n"long"\t1\t2\t3',
        '"slot1"\t1\t2\n',
        "",
    ],
)
def test_text_gives_the_columns_of_its_rows(text):
    quick, careful = AdColumns.of_text(NAMES, text), AdColumns.of_rows(NAMES, read_rows(text, len(NAMES)))
    assert quick.length == careful.length
    assert [list(quick.column(name)) for name in NAMES] == [list(careful.column(name)) for name in NAMES]
