"""`W`: why does this job keep restarting, wait or stay held?"""

import asyncio
from collections.abc import Iterable

from ...model.problem import Problem
from ..feature import Command, Feature


class Why(Feature):
    def commands(self) -> Iterable[Command]:
        yield Command("why.open", "W", "Why? The story of this job", self._open, label="Why")

    async def _open(self) -> None:
        from ...diagnosis.story.records import job_id
        from ...engine.why.story import tell_story
        from ...widgets.findings.story import StorySheet
        from ...widgets.frame.questions import Question

        controller, selection = self.controller, self.controller.selection
        job = selection.job or next(iter(selection.jobs), None) or (selection.finding and selection.finding.job)
        submit_host = job.schedd if job else None
        job = (job and job.id) or await controller.app.push_screen_wait(
            Question("Why?", "A job's id, such as 12.0:", "esc cancels")
        )
        if not job:
            return
        sheet = StorySheet(job_id(job))
        closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        await controller.app.push_screen(sheet, closed.set_result)
        telling = asyncio.ensure_future(tell_story(controller.engine, job, submit_host, sheet.show_progress))
        try:
            await asyncio.wait([closed, telling], return_when=asyncio.FIRST_COMPLETED)
            if not closed.done():
                sheet.show_story(telling.result())
        except Problem as problem:
            sheet.show_problem(problem)
        finally:
            telling.cancel()


FEATURE = Why
