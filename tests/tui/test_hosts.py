import asyncio
from contextlib import asynccontextmanager

from condortop.engine.config.settings import Config
from condortop.engine.engine import Engine
from condortop.model.prompts import HostKeyQuestion, SecretQuestion
from condortop.tui.app import CondortopApp
from condortop.tui.features.hosts import Hosts
from support.screen import Session
from support.waiting import eventually

KEY = HostKeyQuestion("exec1", "ssh-ed25519", "SHA256:abc", "/home/bob/.ssh/known_hosts")


@asynccontextmanager
async def screen():
    app = CondortopApp(Engine(Config()), [Hosts])
    async with app.run_test(size=(80, 24), notifications=True) as pilot:
        yield Session(pilot)


async def test_only_the_word_yes_accepts_a_key():
    async with screen() as session:
        for keys, trusted in (
            (["enter"], False),
            (["y", "enter"], False),
            (["escape"], False),
            ([*"yes", "enter"], True),
        ):
            answer = asyncio.ensure_future(session.engine.prompter.trust(KEY))
            await session.shows("SHA256:abc")
            await session.press(*keys)
            assert await answer is trusted


async def test_a_secret_is_hidden_and_a_servers_words_stay_text():
    async with screen() as session:
        answer = asyncio.ensure_future(session.engine.prompter.ask(SecretQuestion("[/x]", "[b]Code\x1b[2J:")))
        await session.shows("[/x]", "[b]Code\\x1b[2J:")
        await session.press(*"quit")
        assert "quit" not in session.text
        await session.press("enter")
        assert await answer == "quit"


async def test_a_question_goes_away_with_its_connection():
    async with screen() as session:
        answer = asyncio.ensure_future(session.engine.prompter.trust(KEY))
        await session.shows("SHA256:abc")
        answer.cancel()
        await eventually(lambda: "SHA256:abc" not in session.text)


async def test_one_key_declines_all_that_wait():
    async with screen() as session:
        answers = asyncio.gather(*(session.engine.prompter.trust(KEY) for _ in range(20)))
        await session.shows("SHA256:abc")
        await session.press("ctrl+x")
        assert await answers == [False] * 20


async def test_a_name_that_is_no_host_opens_nothing():
    async with screen() as session:
        await session.press("o")
        await session.shows("Open a host")
        await session.press(*"-oX", "enter")
        await session.shows("is not a host name")
        assert not session.engine.state.machines
