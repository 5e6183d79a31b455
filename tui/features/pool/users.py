"""The users view: who has how much of the pool, and who is served next."""

from collections.abc import Callable, Iterable
from typing import Any

from ....model.account_tree import AccountTree
from ....model.pool import Pool
from ....model.state import State
from ....model.text import counted
from ....sources.ads.pool_health import PRIORITIES, stopped_users, user_records
from ....sources.ads.query import Query
from ....widgets.pool.totals import UserTotals
from ....widgets.pool.users import UserTable
from ...feature import ScreenController, ViewContent
from ...pool_views import Captions, pool_of, why_empty


class UsersView(ViewContent):
    def __init__(self, controller: ScreenController, on_open: Callable[[str], None]) -> None:
        self._controller = controller
        self._table = UserTable(on_open)
        self._totals = UserTotals()
        self._tree = AccountTree()
        self._captions = Captions()

    @property
    def widget(self) -> UserTable:
        return self._table

    def queries(self, state: State) -> Iterable[Query[Any]]:
        return [PRIORITIES, *map(user_records, (state.pool or Pool()).queues)]

    def show(self, state: State) -> None:
        pool = pool_of(self._controller, state)
        users = self._totals.of(pool)
        self._table.empty = why_empty(self._controller, state.pool, "collector", "Nobody has a job.")
        priorities = PRIORITIES.answer(pool)
        self._table.show(self._tree.of(pool, priorities.rows), pool, stopped_users(pool))
        notes = [counted(len(users), "user")] if users else []
        if priorities.why:
            notes.append(f"no priorities: {priorities.why}")
        else:
            notes.append("the lowest priority is served first")
        self._captions.set(self._table, "Users", ", ".join(notes))
