from condortop.model.account_tree import AccountTree
from condortop.model.accounting import NO_GROUP, Priority
from condortop.model.job_status import JobStatus
from condortop.model.pool import Job, Pool, PoolMachine, Queue
from condortop.model.slot import Origin, Slot, SlotKind


def group(name, quota, requested):
    return Priority(name, True, NO_GROUP, 1, 0, quota, 0, requested)


def account(name, factor=1000, of=NO_GROUP):
    return Priority(name, False, of, factor / 2, factor, None, 0)


def pool_with(slots=(), idle=()):
    claimed = tuple(
        Slot(f"slot{at}", "n", SlotKind.STATIC, "Claimed", "Busy", Origin.COLLECTOR, user=user, account=name, cpus=2)
        for at, (user, name) in enumerate(slots)
    )
    jobs = [
        Job(f"1.{at}", "s", "s.x", JobStatus.IDLE, owner, account=name, cpus=4) for at, (owner, name) in enumerate(idle)
    ]
    queue = Queue("s", "s.x", jobs={job.id: job for job in jobs})
    return Pool(machines={"n": PoolMachine("n", claimed)}, queues={"s": queue})


def outline(rows):
    return [(row.label, row.use.share.cpus, row.demand, *outline(row.children)) for row in rows]


def test_a_user_who_has_used_a_group_keeps_her_own_priority_and_factor():
    priorities = [group("bio", 4, 2), account("bio.alice@x", 10, "bio"), account("alice@x")]
    bio, ungrouped = AccountTree().of(pool_with([("alice@x", "bio.alice@x")]), priorities)
    assert [(row.users, row.priority.factor) for row in (*bio.children, *ungrouped.children)] == [
        (("alice",), 10),
        (("alice",), 1000),
    ]


def test_groups_nest_in_any_case_and_their_demand_includes_their_subgroups():
    priorities = [group(NO_GROUP, 16, 0), group("phys", 8, 1), group("phys.CMS", 6, 40), group("idle", 2, 0)]
    pool = pool_with([("bob@x", "phys.cms.prod@x"), ("j.doe@x", None)], [("eve", "phys.cms.prod"), ("new", "")])
    roots = AccountTree().of(pool, priorities)
    assert outline(roots) == [
        ("phys", 2, 41, ("CMS", 2, 40, ("prod", 2, 6))),
        ("no group", 2, 6, ("j.doe", 2, 2), ("new", 0, 4)),
        ("idle", 0, 0),
    ]
    assert roots[0].children[0].children[0].users == ("bob", "eve")


def test_without_groups_the_accounts_are_the_rows_and_namesakes_stay_apart():
    priorities = [group(NO_GROUP, 16, 0), account("alice@y"), account("alice@x"), account("gone@x")]
    roots = AccountTree().of(pool_with([("alice@y", None)], [("alice", "")]), priorities)
    assert outline(roots) == [("alice@y", 2, 2), ("alice@x", 0, 4), ("gone", 0, 0)]
