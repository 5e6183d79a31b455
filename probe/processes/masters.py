"""Keeps one MasterInstallation for each master that runs, with its configuration fresh."""

import time
from typing import Dict, List, Optional, Tuple

from ..base.background import BackgroundTask
from ..base.owner import UserAccount, account_of, current_account
from ..condor.installations import CONFIG_DEADLINE, MasterInstallation, is_site_account
from .family import Member
from .hooks import Hook, configured_hooks
from .reader import ProcessReader
from .shadow_jobs import ShadowJobs
from .starter_logs import StarterLogs

RELOAD_SECONDS = 30


class Site:
    """An installation, with what the scanner derives from it."""

    def __init__(self, installation: MasterInstallation) -> None:
        self.installation = installation
        self.starter_logs = StarterLogs(installation)
        self.shadow_jobs = ShadowJobs(installation)
        self.reading_logs = BackgroundTask()
        self.loading = BackgroundTask()
        self.hooks: List[Hook] = []
        self.loads = 0  # counts changes of the settings
        self._loaded = -float("inf")

    def keep_fresh(self, at_once: bool = False) -> None:
        if at_once or time.monotonic() - self._loaded > RELOAD_SECONDS:
            first, self._loaded = not self.installation.settings, time.monotonic()
            patience = 1 if first or at_once else 0
            self.loading.run(self._load, patience)

    def _load(self) -> None:
        before = self.installation.settings
        self.installation.load()
        if self.installation.settings is not before:
            self.hooks = configured_hooks(self.installation.settings)
            self.loads += 1


class Masters:
    def __init__(self, reader: ProcessReader) -> None:
        self._reader = reader
        self._sites: Dict[Tuple[Optional[int], int], Site] = {}
        self.sites: List[Site] = []  # the main one first

    def of(self, master: Optional[int]) -> Site:
        return next((site for site in self.sites if site.installation.master == master), self.sites[0])

    def follow(self, masters: List[Tuple[Member, bool]]) -> None:
        """Updates the sites from the masters that run. Each master comes with whether it runs inside a job."""
        sites: Dict[Tuple[Optional[int], int], Site] = {}
        for member, nested in sorted(
            masters, key=lambda each: (each[1], not is_site_account(each[0].uid), each[0].pid)
        ):
            key = member.pid, member.stat.birth
            known = self._sites.get(key)
            # The service manager may not have named its process yet when that was first seen.
            if known and not known.installation.trusted and self._reader.is_service_master(member.pid):
                known = None
            sites[key] = known or Site(self._installation(member, nested))
        if not any(site.installation.trusted for site in sites.values()):
            # No user's master may stand in for the site's, which may be down or hidden from us.
            sites = {
                (None, 0): self._sites.get((None, 0)) or Site(MasterInstallation(None, current_account(), True, {})),
                **sites,
            }
        self._sites = sites
        self.sites = sorted(sites.values(), key=lambda site: not site.installation.trusted)

    def name_slots(self) -> None:
        """Gives the main installation's slots short names, and a glidein's those in the pool: slot1@glidein_7."""
        self.sites[0].installation.slot_suffix = ""
        taken = {"", self.sites[0].installation.startd_name()}
        for each in (site.installation for site in self.sites[1:]):
            name = each.startd_name()
            if name in taken:
                name = f"{each.owner.name}.{each.master}"
            taken.add(name)
            each.slot_suffix = "@" + name

    def wait_for_settings(self) -> None:
        for site in self.sites:
            if not site.installation.settings and site.installation.trusted:
                site.loading.wait(CONFIG_DEADLINE + 1)

    def _installation(self, master: Member, nested: bool) -> MasterInstallation:
        reader, us = self._reader, current_account()
        is_service = reader.is_service_master(master.pid)
        if is_service is None:
            owner = us if master.uid is None else account_of(master.uid)
            trusted = (is_site_account(master.uid) and not nested) or owner.uid == us.uid
        else:
            # Not even a master of our own account is trusted here: we may be elevated where it is not.
            trusted = is_service
            owner = (
                UserAccount(master.user or "SYSTEM", 0, 0) if trusted else us._replace(name=master.user or "someone")
            )
        return MasterInstallation(
            master.pid, owner, trusted, reader.environment(master.pid), reader.executable(master.pid)
        )
