import json
import os
import tempfile
import unittest
from unittest import mock

from condortop.probe.condor.config_dump import read_settings, read_summary
from condortop.probe.condor.tools import Result
from condortop.probe.machine.setup import setup
from condortop.probe.steps import audit


def dumped(*settings):
    """As `condor_config_val -dump -verbose` prints a name, what is written, its expansion and where it stands."""
    text = ""
    for name, written, *more in settings:
        value, where = (more or [written])[0], (more[1:] or ["/etc/a, line 1"])[0]
        if "\n" in written:
            text += "{} @=end\n   {}\n@end\n".format(name, written.replace("\n", "\n   "))
        else:
            text += "{} = {}\n".format(name, written)
        expanded = ("\n" + value).replace("\n", "\n #   ") if "\n" in value else value
        text += " # at: {}\n # expanded: {}\n".format(where, expanded)
    return text


def values(*settings):
    return [ad["Value"][1] for ad in read_settings(dumped(*settings))]


class Settings(unittest.TestCase):
    def test_a_secret_one_is_masked_whole_under_any_prefix(self):
        for name in ("STARTD.SITE_PASSWORD", "STARTD.second.dbpass", "PASSWD", "APIKEY", "sitepass", "MASTER.TOKEN"):
            (ad,) = read_settings(dumped((name, "a b\nc")))
            self.assertEqual((ad["Value"], ad["Written"]), ([name, "***\n*"], [name, "***\n*"]))

    def test_only_the_secret_part_is_masked_through_any_number_of_levels(self):
        chain = [("L%d" % at, "$(L%d)" % (at + 1), "1") for at in range(2000)]
        shown = values(
            ("Z", "1 $(y) $(N)", "1 -p 1 -v 1"),
            ("Y", "-p $(L0) -v", "-p 1 -v"),
            ("N", "1"),
            *chain,
            ("L2000", "$(M_TOKEN)", "1"),
            ("MASTER.M_TOKEN", "1"),
        )
        self.assertEqual((shown[:3], set(shown[3:])), (["1 -p * -v 1", "-p * -v", "1"], {"*"}))

    def test_a_secret_of_several_lines_within_another(self):
        self.assertEqual(values(("A_SECRET", "ab\ncd"), ("X", "1 $(A_SECRET) 2", "1 ab\ncd 2"))[1], "1 **\n** 2")

    def test_one_that_comes_by_a_function_a_default_or_the_environment(self):
        nested = ("$(NONE:$(A_SECRET))", "$($(WHOSE)_SECRET)")
        for written in ("$SUBSTR(A_SECRET,1,3)", "$(NO_PASSWORD:bcd)", "$ENV(DB_PASSWORD)", *nested):
            text = dumped(("A_SECRET", "abcd"), ("X", "<" + written + ">", "<bcd>"), ("Y", "$(X)!", "<bcd>!"))
            ads = read_settings(text)
            self.assertEqual([ad["Value"][1] for ad in ads[1:]], ["<***>", "<***>!"], written)
            self.assertNotIn("bcd", json.dumps(ads))

    def test_a_long_one_is_masked_before_it_is_cut(self):
        long = "z" * 3000
        self.assertNotIn("z", "".join(values(("A_SECRET", long), ("X", "1 $(A_SECRET)", "1 " + long))))

    def test_what_a_secret_is_wholly_made_of_is_secret_but_no_path_or_default(self):
        self.assertEqual(values(("A_SECRET", "$(P)", "ab"), ("P", "ab"), ("Q", "$(P)c", "abc")), ["**", "**", "**c"])
        self.assertEqual(values(("A_KEY", "$(P)", "/etc/k"), ("P", "/etc/k"))[1], "/etc/k")
        self.assertEqual(values(("A_KEY", "$(HOSTNAME)", "n1"), ("HOSTNAME", "n1", "n1", "<Detected>"))[1], "n1")
        self.assertEqual(values(("A_KEY", "$(P)-x", "n1-x"), ("P", "n1"))[1], "n1")

    def test_what_an_admin_needs_stays(self):
        plain = [
            ("SEC_PASSWORD_FILE", "/etc/condor/pool"),
            ("SEC_TOKEN_POOL_SIGNING_KEY_FILE", "$(SEC_PASSWORD_FILE)", "/etc/condor/pool"),
            ("SEC_TOKEN_ISSUER_KEY", "POOL"),
            ("ENCRYPT_SECRETS", "true"),
            ("X", "$(ENCRYPT_SECRETS)", "true"),
            ("bypass", "a b"),
            ("SEC_DEFAULT_AUTHENTICATION_METHODS", "FS, PASSWORD, TOKEN"),
            ("CONDOR_USER", "condor"),
        ]
        self.assertEqual(values(*plain, ("DB_PASSWORD", "condor"))[:-1], [each[-1] for each in plain])

    def test_a_summary_is_masked_for_the_comparison_and_for_a_report(self):
        text = "# from /a\nP = ab\nA.DBPASS = $(P)\nA_SECRET @=end\n   cd\n   @end\n   ef\n@end\nEMPTY = \nX = $(P) 1\n"
        installation = mock.Mock(run=lambda *_: Result(0, text, "", False, 0))
        described = setup(mock.Mock(installations=lambda: [installation]), None)
        self.assertEqual(
            described["installations"][0]["settings"],
            "# from /a\nP = **\nA.DBPASS = ****\nA_SECRET @=end\n*****\n*******\n*****\n@end\nEMPTY = \nX = $(P) 1\n",
        )
        self.assertEqual([ad["Written"][1][:2] for ad in read_summary(text)], ["**", "**", "**", "", "$("])


class TheAuditLog(unittest.TestCase):
    def test_secrets_are_masked_and_what_finds_a_job_or_a_rescue_is_not(self):
        entry = {
            "text": "output went to https://alice:hunter2@example.org/o?sig=hunter2",
            "notes": ["--token hunter2"],
            "target": {"jobs": ["12.0", "8.6"], "pid": 7},
            "rescued": ["/data/token=1/job-12.0"],
        }
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "audit.log")
            audit.append(entry, path)
            (stored,) = audit.newest(path)
        self.assertNotIn("hunter2", json.dumps(stored))
        self.assertEqual((stored["target"], stored["rescued"]), (entry["target"], entry["rescued"]))
