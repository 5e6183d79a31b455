import io
import random
import unittest

from condortop.probe.base.refusal import Refusal
from condortop.probe.logs.fetch import Fetched
from condortop.probe.logs.paging import LONGEST_LINE, SKIP, read_page


def page(data, **args):
    answer = read_page(io.BytesIO(data), args)
    return answer["offset"], answer["text"].encode("latin-1")


def walk(data, backwards, **args):
    pages, at = [], len(data) if backwards else 0
    while at != (0 if backwards else len(data)):
        offset, text = page(data, **dict(args, **{"before" if backwards else "after": at}))
        assert text and data[offset : offset + len(text)] == text
        pages.append(text)
        at = offset if backwards else offset + len(text)
    return pages[::-1] if backwards else pages


class PagingTest(unittest.TestCase):
    def samples(self):
        for seed in range(30):
            chance = random.Random(seed)
            words = [b"", b"\xff\xfe", b"a Needle", b"x" * 700, b"y " * 3000, b"cr\r"]
            yield b"\n".join(chance.choice(words) for _ in range(80)) + chance.choice([b"", b"\n"])

    def test_pages_are_whole_lines_and_make_up_the_file(self):
        for data in self.samples():
            for backwards in (False, True):
                pages = walk(data, backwards, limit=500)
                self.assertEqual(b"".join(pages), data)
                self.assertTrue(all(each.endswith(b"\n") for each in pages[:-1]))

    def test_no_needle_is_passed_over(self):
        for data in self.samples():
            for backwards in (False, True):
                found = b"".join(walk(data, backwards, limit=500, needles=["needle"]))
                self.assertEqual(found.count(b"Needle"), data.count(b"Needle"))

    def test_none_of_many_needles_is_passed_over_among_like_lines(self):
        needles = ["absent%d" % number for number in range(20)] + ["slot7 died", "404"]
        hay = b"".join(b"slot%d died\n" % (number % 7) for number in range(40000))
        for wanted in (b"Slot7 died\n", b"status 404\n"):
            for backwards in (False, True):
                found = b"".join(walk(hay + wanted + hay, backwards, limit=500, needles=needles))
                self.assertIn(wanted, found)
                self.assertLess(len(found), len(hay) // 10)

    def test_one_request_looks_only_so_far(self):
        offset, text = page(b"hay\n" * SKIP + b"needle\n", after=0, needles=["needle"])
        self.assertTrue(SKIP // 2 < offset < 2 * SKIP)
        self.assertNotIn(b"needle", text)

    def test_a_file_without_lines_comes_in_bounded_pieces(self):
        data = b"z" * (3 * LONGEST_LINE + 5)
        for backwards in (False, True):
            pages = walk(data, backwards)
            self.assertEqual((b"".join(pages), max(map(len, pages))), (data, LONGEST_LINE))

    def test_aligns_to_the_line_that_holds_a_byte_and_stops_where_told(self):
        self.assertEqual(page(b"one\ntwo\nthree\n", after=6, align=True, until=8), (4, b"two\n"))


class FetchTest(unittest.TestCase):
    def test_a_name_never_becomes_an_option_or_a_path(self):
        for machine, log in [("-debug", "STARTD"), ("exec1", "-pool"), ("exec1", "STARTER./../x"), ("a b", "STARTD")]:
            with self.assertRaisesRegex(Refusal, "not the name of a log"):
                Fetched().fetch(None, {"machine": machine, "log": log})
