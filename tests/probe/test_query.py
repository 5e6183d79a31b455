import unittest

from condortop.probe.base.refusal import Refusal
from condortop.probe.condor.ads import read_values
from condortop.probe.condor.query import COLLECTOR, CONFIG, QUEUE, NoAnswer, ToolQuery, ask
from condortop.probe.condor.tools import Result

# As condor_config_val 25.14 prints it.
DUMP = """# Configuration from startd on slot1_2@exec1.example.org <192.0.2.11:9618>
LONG_ONE @=end
   a = 1
   b = $(LOG)
@end
 # at: /etc/condor/config.d/91, line 5
 # expanded: \n #   a = 1
 #   b = /var/log/condor
LOWPORT = \n # at: <Default>
 # expanded: \nLVM_BACKING_FILE = $(SPOOL)/startd_disk.img
 # at: <Default>
 # expanded: /var/spool/condor/startd_disk.img
 # default: $(SPOOL)/startd_disk.img
"""


class Tools:
    def __init__(self, out="", version="23.9.6", collectors="cm"):
        self.out, self.version, self.settings = out, version, {"COLLECTOR_HOST": collectors}
        self.down, self.calls = [], []

    def runs(self, _subsystem):
        return []

    def run(self, argv, deadline, env):
        self.calls.append(argv)
        return Result(int(any(host in argv for host in self.down)), self.out, "", False, 0.1)


class Asking(unittest.TestCase):
    def test_an_old_condor_q_gets_no_option_that_it_lacks(self):
        for version, has_it in (("8.4.12", False), ("8.6.0", True), ("25.14.1", True), (None, True)):
            tools = Tools(version=version)
            ask(tools, ToolQuery(QUEUE, ["Owner"]))
            self.assertEqual("-allusers" in tools.calls[0], has_it, version)

    def test_nothing_from_outside_becomes_an_option(self):
        tools = Tools()
        for query in (ToolQuery(QUEUE, name="-debug"), ToolQuery(QUEUE, pool="-debug"), ToolQuery(QUEUE, job="alice")):
            self.assertRaises(Refusal, ask, tools, query)
        ask(tools, ToolQuery(COLLECTOR, ["-Cpus"]))
        self.assertEqual([argv[-1] for argv in tools.calls], ["(-Cpus)"])

    def test_ads_have_their_columns_names(self):
        ads = ask(
            Tools('"/home/a/x.sh"\tundefined\t2\n'), ToolQuery(QUEUE, ["CmdBasename", "Owner", "jobstatus"])
        ).ads()
        self.assertEqual(ads, [{"CmdBasename": "x.sh", "jobstatus": 2}])

    def test_of_several_collectors_one_is_asked_until_it_fails(self):
        tools = Tools(collectors="cm1, cm2:9619")
        for tools.down in ([], [], ["cm1"], []):
            ask(tools, ToolQuery(COLLECTOR, ["Name"]))
        self.assertEqual([argv[2] for argv in tools.calls], ["cm1", "cm1", "cm1", "cm2:9619", "cm2:9619"])
        tools.down = ["cm1", "cm2:9619"]
        self.assertRaises(NoAnswer, ask, tools, ToolQuery(COLLECTOR, ["Name"]))

    def test_a_configuration(self):
        settings = ask(Tools(DUMP), ToolQuery(CONFIG, kind="startd")).ads()
        self.assertEqual(
            [(each["Name"], each["Value"][1], each["Written"][1], each["Where"]) for each in settings],
            [
                ("LONG_ONE", "a = 1\nb = /var/log/condor", "a = 1\nb = $(LOG)", "/etc/condor/config.d/91, line 5"),
                ("LOWPORT", "", "", "<Default>"),
                ("LVM_BACKING_FILE", "/var/spool/condor/startd_disk.img", "$(SPOOL)/startd_disk.img", "<Default>"),
            ],
        )
        self.assertEqual([each["Name"] for each in ask(Tools(DUMP), ToolQuery(CONFIG, ["port$"])).ads()], ["LOWPORT"])

    def test_plain_values_of_a_whole_ad(self):
        text = 'CPUS = 2\r\nOwner = "a b"\nMemory = 2 * Cpus\nMyOwner = "x"\n'
        self.assertEqual(read_values(text, ["Cpus", "Owner", "Memory"]), {"Cpus": 2, "Owner": "a b"})
