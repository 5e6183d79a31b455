"""`W`: why does this job keep restarting, wait or stay held?"""

import asyncio
from collections.abc import Iterable

from ...model.job_key import JobKey
from ...model.problem import Problem
from ..feature import Command, Feature, ScreenController

_MOST_NAMED = 6


async def show_story(controller: ScreenController, job: JobKey) -> None:
    """Opens the job's story, and fills it in unless it is closed first."""
    from ...diagnosis.story.records import job_id
    from ...engine.why.story import tell_story
    from ...widgets.findings.story import StorySheet

    sheet = StorySheet(job_id(job.id))
    closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    await controller.app.push_screen(sheet, closed.set_result)
    telling = asyncio.ensure_future(tell_story(controller.engine, job, sheet.show_progress))
    try:
        await asyncio.wait([closed, telling], return_when=asyncio.FIRST_COMPLETED)
        if not closed.done():
            sheet.show_story(telling.result())
    except Problem as problem:
        sheet.show_problem(problem)
    finally:
        telling.cancel()


class Why(Feature):
    def commands(self) -> Iterable[Command]:
        yield Command("why.open", "W", "Why? The story of this job", self._open, label="Why")

    async def _open(self) -> None:
        if job := await self._chosen_job():
            await show_story(self.controller, job)

    async def _chosen_job(self) -> JobKey | None:
        """The selected job. The user is asked for its id or its schedd if the selection does not tell them."""
        from ...widgets.frame.questions import InputDialog

        selection, state = self.controller.selection, self.controller.state
        job = selection.job or selection.telling_job or next(iter(selection.jobs), None)
        if job and (job.schedd or not state.has_several_schedds):
            return job
        schedds = ", ".join(sorted(state.schedds)[:_MOST_NAMED])
        if job:
            text = f"The schedd of job {job} is not known. Give its name ({schedds}):"
        elif state.has_several_schedds:
            text = f"A job's id, such as 12.0, and if need be its schedd ({schedds}):"
        else:
            text = "A job's id, such as 12.0:"
        typed = await self.controller.app.push_screen_wait(InputDialog("Why?", text, "esc cancels"))
        if not (typed and typed.strip()):
            return None
        if job:
            return job._replace(schedd=typed.strip())
        job_id, _, schedd = typed.strip().partition(" ")
        return JobKey(schedd.strip() or None, job_id)


FEATURE = Why
