import unittest

from condortop.probe.base.owner import account_of, current_account
from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.condor.schedds import is_own_schedd, local_schedds, schedd_name

HOST = "head.example.org"
SECOND = {
    "DAEMON_LIST": "MASTER SCHEDD2 SCHEDD",
    "SCHEDD2": "/usr/sbin/condor_schedd",
    "SCHEDD2_ARGS": "-local-name two",
    "TWO.SCHEDD_NAME": "second",
}


def site(settings, owner=None):
    installation = MasterInstallation(30 if owner else None, owner or current_account(), True, {})
    installation.settings = {
        "FULL_HOSTNAME": HOST,
        "DAEMON_LIST": "MASTER SCHEDD",
        "SCHEDD": "/usr/sbin/condor_schedd",
        **settings,
    }
    return installation


class Names(unittest.TestCase):
    def test_a_name_is_completed_as_the_schedd_does_it(self):
        for settings, name in [
            ({}, HOST),
            ({"SCHEDD_NAME": "jobs"}, "jobs@" + HOST),
            ({"SCHEDD_NAME": "jobs@"}, "jobs@"),
            ({"SCHEDD_NAME": "HEAD"}, HOST),
            ({"SCHEDD_NAME": "jobs", "SCHEDD.SCHEDD_NAME": "own"}, "own@" + HOST),
            ({"SCHEDD_NAME": "jobs", "SCHEDD_ARGS": "-f -name given"}, "given@" + HOST),
        ]:
            with self.subTest(settings):
                self.assertEqual(local_schedds(site(settings)), [name])
                self.assertTrue(is_own_schedd(site(settings), name))

    def test_a_personal_schedd_bears_its_owners_name(self):
        owner = account_of(54321)
        self.assertEqual(local_schedds(site({}, owner)), ["{}@{}".format(owner.name, HOST)])

    def test_a_second_schedd_comes_second_and_is_reached_by_name(self):
        installation = site(SECOND)
        self.assertEqual(local_schedds(installation), [HOST, "second@" + HOST])
        self.assertEqual(schedd_name(installation, "SCHEDD2"), "second@" + HOST)
        self.assertIsNone(schedd_name(installation, "MASTER"))
        self.assertFalse(is_own_schedd(installation, "second@" + HOST))

    def test_the_address_file_is_not_trusted_where_it_may_lead_elsewhere(self):
        for settings in [
            {"DAEMON_LIST": "MASTER STARTD"},
            {"SCHEDD_NAME": "jobs"},
            {"SCHEDD_HOST": "other.example.org"},
            {"MASTER_HA_LIST": "SCHEDD"},
        ]:
            with self.subTest(settings):
                self.assertFalse(is_own_schedd(site(settings), HOST))
