import unittest

from condortop.probe.condor.ads import LONGEST_TEXT, quote, read_rows
from condortop.probe.condor.query import is_plain_name


class ReadRows(unittest.TestCase):
    def test_literals_as_condor_status_prints_them(self):
        line = '"slot1@a"\t1798182199\t"a\tb\nc\\""\tundefined\t0.09\ttrue\t"undefined"\n'
        self.assertEqual(read_rows(line, 7), [["slot1@a", 1798182199, 'a\tb\nc"', None, 0.09, True, "undefined"]])

    def test_what_json_lacks_spoils_only_its_own_field(self):
        lines = ['"a"\t{ 1,2 }', '"b"\terror', '"c"\t[ x = 1 ]', '"d"\treal("INF")', '"\u00e9\a"\t1.5E+03']
        expected = [["a", None], ["b", None], ["c", None], ["d", None], ["\u00e9\a", 1500.0]]
        self.assertEqual(read_rows("\n".join(lines), 2), expected)

    def test_a_string_cannot_forge_fields_or_rows(self):
        self.assertEqual(read_rows('"x\\"],[\\"y"\t"[\t1,2\t]"\n', 2), [['x"],["y', "[\t1,2\t]"]])
        self.assertEqual(read_rows('1\t"x\n2\tundefined\n3\ty"\n', 2), [[1, "x\n2\tundefined\n3\ty"]])
        self.assertEqual(read_rows('1\t"x\\"\n2\t\\"y"\n', 2), [[1, 'x"\n2\t"y']])

    def test_a_backslash_is_itself(self):
        text = '"C:\\temp\\new"\t"dir\\"\t""\n"b"\t"c"\t"dir\\"\n"d"\t1\t2\n'
        self.assertEqual(read_rows(text, 3), [["C:\\temp\\new", "dir\\", ""], ["b", "c", "dir\\"], ["d", 1, 2]])
        self.assertEqual(read_rows('"C:\\temp\\new"\t1', 2), [["C:\\temp\\new", 1]])

    def test_remarks_blank_lines_and_crlf(self):
        self.assertEqual(read_rows('Warning: old\r\n\r\n"a"\t1\r\n', 2), [["a", 1]])
        self.assertEqual(read_rows("", 1), [])

    def test_long_text_is_cut(self):
        self.assertEqual(read_rows('"%s"\t1' % ("x" * 10**6), 2), [["x" * LONGEST_TEXT, 1]])

    def test_quoting_reads_back(self):
        for text in ('a") || true || ("', "back\\slash", "\u00e9\t", ""):
            self.assertEqual(read_rows(quote(text) + "\terror", 2), [[text, None]])

    def test_quoted_text_cannot_end_its_string_or_its_line(self):
        self.assertEqual([quote(each) for each in ("a\\", 'a\\"b', "a\nb")], [r'"a\134"', r'"a\134\"b"', r'"a\012b"'])

    def test_a_name_never_becomes_an_option(self):
        self.assertTrue(is_plain_name("slot1@exec1.example.org"))
        for name in ("-debug", "", "a b", "a\n", "<192.0.2.1:9618>"):
            self.assertFalse(is_plain_name(name), name)
