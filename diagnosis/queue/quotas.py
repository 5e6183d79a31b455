"""The reasons to be idle that lie in the negotiator's accounts: a user's ceiling, and the quotas of its groups."""

from collections.abc import Mapping

from ...model.names import without_domain
from ...model.waiting import Account, Cause, IdleJob, Reason

_NO_GROUP = "<none>"
Accounts = Mapping[str, Account]


def and_needs(amount: float) -> str:
    if amount == 1:
        return ""
    return f", and it needs {amount:g}"


def reached(job: IdleJob, accounts: Accounts) -> Reason | None:
    own = accounts.get(job["submitter"])
    if own is None:
        return None
    return _ceiling(job, own) or _group_quota(job, _groups_of(own, accounts))


def are_ruled_out(job: IdleJob, accounts: Accounts, has_groups: bool) -> bool:
    """True if the job's user and all its groups are in the books, and the job fits within each group's own quota."""
    own = accounts.get(job["submitter"])
    if own is None or own["ceiling"] is not None:
        return False
    groups = _groups_of(own, accounts)
    if not groups:
        return own["group"] in ("", _NO_GROUP) and not (has_groups and _lacks_room(job, accounts.get(_NO_GROUP)))
    is_whole_line = "." not in groups[-1]["name"]
    return is_whole_line and not any(_lacks_room(job, group) for group in groups)


def leads(job: IdleJob, accounts: Accounts) -> list[str]:
    """A sentence for each limit that may hold the job back, which the negotiator alone can tell."""
    own = accounts.get(job["submitter"])
    if own is None:
        return []
    beyond = [group for group in _groups_of(own, accounts) if _lacks_room(job, group)]
    found = [
        f"The group {group['name']} is at its quota ({_use(group)}), and gets only what other groups leave."
        for group in beyond[:1]
    ]
    if own["ceiling"] is not None:
        user = without_domain(job["submitter"])
        found.append(f"The ceiling of {user} is {own['ceiling']:g}, and the negotiator may give it no larger slot.")
    return found


def _groups_of(own: Account, accounts: Accounts) -> list[Account]:
    """The user's group, and then each group above it."""
    groups: list[Account] = []
    name = own["group"]
    while name != _NO_GROUP and name in accounts:
        groups.append(accounts[name])
        name = name.rpartition(".")[0]
    return groups


def _lacks_room(job: IdleJob, group: Account | None) -> bool:
    if group is None or group["quota"] is None:
        return False
    return group["used"] + job["cpus"] > group["quota"]


def _use(group: Account) -> str:
    return f"{group['used']:g} of {group['quota'] or 0:.4g} in use"


def _ceiling(job: IdleJob, own: Account) -> Reason | None:
    """The negotiator stops only when no headroom is left, so a user's last job may go beyond the ceiling."""
    if own["ceiling"] is None or int(own["used"]) < own["ceiling"]:
        return None
    user, use = without_domain(job["submitter"]), f"{own['used']:g} of {own['ceiling']:g} in use"
    sentence = f"It is idle because {user} has reached the ceiling that an admin set: {use}."
    remedy = f"Raise it with `condor_userprio -setceiling {job['submitter']} N`."
    return Reason(Cause.QUOTA, f"{user}'s ceiling: {use}", sentence, remedy)


def _group_quota(job: IdleJob, groups: list[Account]) -> Reason | None:
    """A group that takes no surplus binds all the groups below it, whatever those take."""
    if groups and groups[0].get("regroups"):
        return None
    for group in groups:
        is_first_job = bool(group["quota"]) and not group["used"]  # it may be larger than the quota
        if group["takes_surplus"] or is_first_job or not _lacks_room(job, group):
            continue
        name, whose = group["name"], f"the group {group['name']}"
        if group is not groups[0]:
            whose += f", which its group {groups[0]['name']} is part of,"
        sentence = f"It is idle because {whose} has reached its quota: {_use(group)}{and_needs(job['cpus'])}."
        remedy = f"Raise GROUP_QUOTA_{name}, or set GROUP_ACCEPT_SURPLUS_{name}. `condor_userprio -quotas` has all."
        return Reason(Cause.QUOTA, f"quota of {name}: {_use(group)}", sentence, remedy)
    return None
