"""The screen on an engine that shows given states and gives given answers."""

import asyncio
from contextlib import asynccontextmanager

from condortop.engine.config.settings import Config
from condortop.engine.queries import StandingQueries
from condortop.model.problem import Problem
from condortop.tui.app import CondortopApp

from .waiting import eventually


class StillEngine:
    def __init__(self, state, answer=None, config=None):
        self.state = state
        self.config = config or Config()
        self.queries = StandingQueries(self.config, lambda: None)
        self.calls = []
        self.running = False
        self.all_hosts = False
        self.other_pool = None
        self.refreshes = 0
        self._answer = answer
        self._subscribers = []

    async def __aenter__(self):
        self.running = True
        return self

    async def __aexit__(self, *_):
        self.running = False

    def subscribe(self, callback):
        self._subscribers.append(callback)

    def publish(self, state):
        self.state = state
        for callback in self._subscribers:
            callback()

    def refresh(self):
        self.refreshes += 1

    async def until(self, predicate, timeout=None):
        await asyncio.Event().wait()

    async def ask(self, host, call, args, on_progress=None):
        return call.read(await self.call(host, call.name, args, on_progress))

    async def call(self, host, name, args, on_progress=None):
        self.calls.append((host, name, args))
        if self._answer is None:
            raise Problem("nobody answers")
        return await self._answer(host, name, args)


def text_on(app):
    """What the terminal would show."""
    strips = app.screen._compositor.render_strips()
    return "\n".join(strip.text for strip in strips)


class Session:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.controller = self.app.controller
        self.panes = self.controller.panes
        self.engine = self.app.engine

    @property
    def text(self):
        return text_on(self.app)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await eventually(lambda: self.app.type_ahead.idle)
        await self.pilot.pause()

    async def shows(self, *texts):
        await eventually(lambda: all(text in self.text for text in texts), lambda: f"{texts} on:\n{self.text}", 20)
        return self.text

    async def publish(self, state):
        self.engine.publish(state)
        await eventually(lambda: self.controller.state is state)
        await self.pilot.pause()

    def line_with(self, *texts):
        return next(line for line in self.text.splitlines() if all(text in line for text in texts))

    async def click_on(self, text, times=1):
        y, line = next((y, line) for y, line in enumerate(self.text.splitlines()) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)
        await self.pilot.pause()


@asynccontextmanager
async def screen_of(state, size=(200, 50), answer=None, config=None, features=()):
    app = CondortopApp(StillEngine(state, answer, config), list(features))
    async with app.run_test(size=size, notifications=True) as pilot:
        await eventually(lambda: app._shown_at)
        await pilot.pause()
        yield Session(pilot)
