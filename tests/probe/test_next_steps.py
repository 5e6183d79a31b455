"""The guards of the steps on users, token requests, debug logging and DAGs. Scripts stand in for the tools."""

import json
import os
import shutil
import tempfile
import unittest
from unittest import mock

from condortop.probe.base.owner import UserAccount, current_account
from condortop.probe.base.refusal import Refusal
from condortop.probe.condor.installations import MasterInstallation
from condortop.probe.context import Context, Request
from condortop.probe.steps import audit, dags
from condortop.probe.steps import calls as steps

NOBODY = UserAccount("nobody", 65534, 65534)
HEAD = "head.example.org"


class ToolsCase(unittest.TestCase):
    def setUp(self):
        self.folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, self.folder)
        os.chmod(self.folder, 0o755)
        self.patch(audit, "log_path", return_value=self.folder + "/audit.log")
        self.installation = MasterInstallation(None, current_account(), True, {})
        self.installation.settings = {"BIN": self.folder, "DAEMON_LIST": "MASTER SCHEDD", "FULL_HOSTNAME": HEAD}
        self.context = Context(lambda message: None)
        self.context.installations = lambda: [self.installation]
        self.write("calls", "", 0o666)
        self.tool("condor_ping", "")

    def patch(self, owner, name, **how):
        patch = mock.patch.object(owner, name, **how)
        patch.start()
        self.addCleanup(patch.stop)

    def write(self, name, text, mode=0o644):
        path = os.path.join(self.folder, name)
        with open(path, "w") as file:
            file.write(text)
        os.chmod(path, mode)
        return path

    def read(self, name):
        with open(os.path.join(self.folder, name)) as file:
            return file.read()

    def tool(self, name, script):
        self.write(name, f'#!/bin/sh\necho {name} "$@" >>{self.folder}/calls\n{script}\n', 0o755)

    def call(self, name, **args):
        return steps.CALLS[name](self.context, Request(1, args, lambda message: None))

    def step(self, **order):
        return self.call("run", plan="p", action="Do it", step="The step", order=order)


class ReadOnlyTest(ToolsCase):
    def test_a_read_only_probe_takes_none_of_these_steps(self):
        self.context.read_only = True
        for kind in ("set-share", "set-submitting", "debug-logging", "approve-token", "resubmit-dag"):
            self.assertRaisesRegex(Refusal, "read-only", self.step, do=kind)


class UsersTest(ToolsCase):
    def set_ceiling(self, account, old):
        self.tool("condor_userprio", f"printf '\"%s\"\\tfalse\\t2\\t1000.0\\t4\\t0\\n' '{account}'")
        return self.step(do="set-share", pool=None, account=account, setting="ceiling", old=old, new=9)

    def test_a_name_never_becomes_an_option(self):
        self.tool("condor_qusers", "")
        stop = {"do": "set-submitting", "schedd": HEAD, "pool": None, "may_submit": False, "reason": "why"}
        for reply in (self.set_ceiling("-resetall@x", 4), self.step(user="-constraint", **stop)):
            self.assertIn("is not a name", reply["text"])
        self.assertEqual(self.read("calls"), "")

    def test_a_value_that_a_colleague_has_changed_is_not_overwritten(self):
        self.assertEqual(self.set_ceiling("alice@x", -1)["outcome"], "changed")
        self.assertNotIn("-setceiling", self.read("calls"))

    def test_a_schedd_that_changed_nothing_is_a_failure_whatever_the_tool_says(self):
        self.tool("condor_qusers", "printf '\"bob@x\"\\t1\\tundefined\\n'")
        reply = self.step(do="set-submitting", schedd=HEAD, pool=None, user="bob@x", may_submit=False, reason="why")
        self.assertEqual(reply["outcome"], "failed")


class TokensTest(ToolsCase):
    CLIENT_ID = "exec1.example.org-601"

    def pending(self, **changes):
        ad = {
            "AuthenticatedIdentity": "anonymous@ssl",
            "ClientId": self.CLIENT_ID,
            "LimitAuthorization": "ADVERTISE_STARTD,READ",
            "PeerLocation": "192.0.2.11",
            "RequestedIdentity": "condor@example.org",
            "RequestId": "2129153",
        }
        listing = self.write("listing", json.dumps([dict(ad, **changes)]))
        self.tool("condor_token_request_list", f"cat {listing}")
        self.tool("condor_token_request_approve", f"cat {listing}; exit 1")
        return self.call("token_requests", pool=None, schedd=None)["requests"][0]

    def approve(self, request, schedd=None):
        return self.step(do="approve-token", pool=None, schedd=schedd, request=request)

    def test_what_collects_the_token_is_in_no_reply_and_not_in_the_audit_log(self):
        request = self.pending()
        reply = self.approve(request)
        self.assertIn("was not approved", reply["text"])
        self.assertNotIn(self.CLIENT_ID, json.dumps([request, reply, self.read("audit.log")]))

    def test_a_token_within_a_request_is_masked_in_the_audit_log(self):
        signature = "c2lnbmF0dXJlLW9mLWEtbWFkZS11cC10b2tlbi0wMTIzNDU"
        self.approve(self.pending(RequestedIdentity="eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJtYWRlLXVwIn0." + signature))
        self.assertIn("2129153", self.read("audit.log"))
        self.assertNotIn(signature, self.read("audit.log"))

    def test_a_request_that_grants_more_than_was_shown_is_not_approved(self):
        shown = self.pending()
        self.pending(LimitAuthorization="ADMINISTRATOR")
        self.assertEqual(self.approve(shown)["outcome"], "changed")
        self.assertNotIn("approve", self.read("calls"))

    def test_neither_an_id_nor_a_schedd_becomes_an_option(self):
        for odd in ("", "-pool"):
            self.assertIn("is not a request's id", self.approve(self.pending(RequestId=odd))["text"])
        self.assertIn("is not a schedd's name", self.approve(self.pending(), "-pool")["text"])
        self.assertNotIn("approve", self.read("calls"))


class DebugLoggingTest(ToolsCase):
    FILE = "config.d/zz-condortop-debug-schedd"

    def setUp(self):
        super().setUp()
        os.mkdir(self.folder + "/config.d")
        self.installation.settings.update(LOCAL_CONFIG_DIR=self.folder + "/config.d", LOG="/log", CONDOR_VERSION="25")
        self.write("base", "".join(f"{name} = {value}\n" for name, value in self.installation.settings.items()))
        self.write("last", "")
        self.tool("condor_config_val", f"cd {self.folder}; cat base config.d/* last; true")

    def turn(self, on, daemon="SCHEDD"):
        return self.step(do="debug-logging", daemon=daemon, on=on)

    def test_the_file_is_readable_by_all_whatever_the_umask_and_goes_again(self):
        self.addCleanup(os.umask, os.umask(0o077))
        self.assertEqual(self.turn(True)["outcome"], "done")
        self.assertEqual(os.stat(os.path.join(self.folder, self.FILE)).st_mode & 0o777, 0o644)
        self.assertEqual(self.turn(False)["outcome"], "done")
        self.assertEqual(os.listdir(self.folder + "/config.d"), [])

    def test_a_file_that_a_later_one_overrides_is_taken_back(self):
        self.write("last", "SCHEDD_DEBUG = D_PID\n")
        self.assertIn("had no effect", self.turn(True)["text"])
        self.assertEqual(os.listdir(self.folder + "/config.d"), [])

    def test_a_link_in_its_place_is_not_followed(self):
        os.symlink(self.write("precious", "kept"), os.path.join(self.folder, self.FILE))
        self.assertEqual(self.turn(True)["outcome"], "failed")
        self.assertEqual(self.read("precious"), "kept")

    def test_a_daemons_name_is_neither_a_path_nor_configuration(self):
        self.installation.settings = dict(self.installation.settings, DAEMON_LIST="MASTER ../X")
        for odd in ("../X", "X=1\ninclude command : id\nY", "TOOL"):
            self.assertIn("none of this machine's daemons", self.turn(True, odd)["text"])

    def test_a_users_own_pool_does_not_choose_where_root_writes(self):
        self.installation.trusted = False
        self.assertIn("who must change its configuration", self.turn(True)["text"])
        self.assertEqual(os.listdir(self.folder + "/config.d"), [])


@unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
class DagTest(ToolsCase):
    FLOW = "it's $(touch injected); a flow"
    DAG = "-x=1 y.dag"

    def setUp(self):
        super().setUp()
        self.flow = os.path.join(self.folder, self.FLOW)
        os.mkdir(self.flow)
        os.chown(self.flow, NOBODY.uid, NOBODY.gid)
        self.submit_file = self.write(f"{self.FLOW}/{self.DAG}.condor.sub", 'arguments = "-AutoRescue 1"\n')
        for number in ("001", "002"):
            self.write(f"{self.FLOW}/{self.DAG}.rescue{number}", "")
        self.ad = {
            "ClusterId": 5,
            "ProcId": 0,
            "Owner": "nobody",
            "OsUser": "root",
            "Iwd": self.flow,
            "UserLog": "flow.log",
            "JobUniverse": 7,
            "ExitCode": 1,
            "Arguments": f"-p 0 -Dag '{self.DAG}' -MaxJobs 3",
            "Environment": "GREETING='it''s me' PATH=/usr/bin:/bin",
        }
        self.last_run = {}
        self.patch(dags, "_from_history", new=lambda _, job, *same: dict(self.ad, **({} if job else self.last_run)))
        self.tool("condor_q", "")
        self.tool("condor_submit", '{ id -u; id -G; pwd; printf "%s\\n" "$@"; env; } >seen; echo "6.0 - 6.0"')

    def plan(self):
        return self.call("failed_dag", schedd=HEAD, job="5.0")["dag"]

    def test_it_is_submitted_as_its_owner_with_nothing_of_roots_and_its_names_stay_names(self):
        dag = self.plan()
        self.assertTrue(dag["rescue_file"].endswith(".rescue002"))
        with mock.patch.dict(os.environ, BEARER_TOKEN="roots-own"):
            reply = self.step(do="resubmit-dag", schedd=HEAD, job="5.0", dag=dag)
        self.assertIn("as job 6.0 of nobody", reply["text"])
        seen = self.read(self.FLOW + "/seen").splitlines()
        self.assertEqual(seen[:6], ["65534", "65534", self.flow, "-terse", "-file", self.submit_file])
        self.assertIn("GREETING=it's me", seen)
        self.assertNotIn("BEARER_TOKEN=roots-own", seen)

    def test_its_files_are_read_as_its_owner(self):
        os.chmod(self.submit_file, 0o600)
        self.assertRaisesRegex(Refusal, "nobody cannot read .*Permission denied", self.plan)

    def test_nothing_is_submitted_as_root_or_as_an_unknown_user(self):
        for owner, why in (("root", "submits nothing"), ("no-such-user", "has no account")):
            self.ad["Owner"] = owner
            self.assertRaisesRegex(Refusal, why, self.plan)

    def test_a_users_own_pool_does_not_say_whom_to_act_as(self):
        self.installation.trusted = False
        self.assertRaisesRegex(Refusal, "who must submit the DAG", self.plan)

    def test_finished_nodes_are_not_run_again(self):
        self.last_run = {"ClusterId": 9, "ExitCode": 0}
        self.assertRaisesRegex(Refusal, "last run, job 9.0, has not failed", self.plan)
        self.last_run = {}
        self.write(self.submit_file, 'arguments = "-AutoRescue 0"\n')
        self.assertRaisesRegex(Refusal, "not to use the newest rescue file", self.plan)
        self.ad["Arguments"] = "-Dag other.dag"
        self.write(self.FLOW + "/other.dag.condor.sub", "")
        self.assertRaisesRegex(Refusal, "has no rescue file", self.plan)

    def test_a_dag_that_runs_is_not_submitted_twice(self):
        self.tool("condor_q", "printf '9\\t0\\n'")
        self.assertRaisesRegex(Refusal, "in the queue as job 9.0", self.plan)
