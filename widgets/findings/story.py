"""One job's story on a screen of its own."""

from ...model.problem import Problem
from ...model.story import Story
from ...themes.tones import Tone
from ..base.page import Page, Paragraph
from ..base.sheet import Sheet
from .story_text import BLANK, WIDE, advice_rows, attempt_rows, timeline_rows, verdict_rows

MOST_ATTEMPTS = 500
MOST_LINES = 1500


class StorySheet(Sheet):
    def __init__(self, job: str) -> None:
        self._verdict, self._timeline = Page(), Page()
        super().__init__(f"Why job {job}?", {"Verdict": self._verdict, "Timeline": self._timeline})
        self._story: Story | None = None

    def show_progress(self, what: str) -> None:
        self._say([Paragraph([(f"{what}…", Tone.MUTED)])])

    def show_problem(self, problem: Problem) -> None:
        self._say([Paragraph([(problem.why, Tone.WARNING)]), Paragraph(problem.cure)])

    def show_story(self, story: Story) -> None:
        self._story = story
        self.heading.text = [(f"Why job {story.name}?  ", Tone.STRONG), (story.status, Tone.MUTED)]
        self.heading.redraw()
        self.on_resize()

    def on_resize(self) -> None:
        if not (story := self._story):
            return
        width = self.size.width - 2
        attempts = list(attempt_rows(story, width, MOST_ATTEMPTS))
        advice = list(advice_rows(story))
        # The remedy stays in sight however many attempts there were.
        both_fit = 0 < len(attempts) < self.size.height // 2
        rest = [BLANK, *attempts, *advice] if both_fit else [*advice, BLANK, *attempts]
        self._verdict.show([Paragraph(*row) for row in (BLANK, *verdict_rows(story), *rest)])
        lines = [Paragraph(*row) for row in timeline_rows(story, story.timeline[-MOST_LINES:], narrow=width < WIDE)]
        if (left_out := len(story.timeline) - MOST_LINES) > 0:
            name = ""
            if story.needs_name and story.job.schedd:
                name = f" --name {story.job.schedd}"
            note = f"({left_out:,} earlier lines: condortop why {story.job}{name} --json)"
            lines.insert(0, Paragraph([(note, Tone.MUTED)]))
        self._timeline.show(lines or [Paragraph([("No log names this job.", Tone.MUTED)])])

    def _say(self, paragraphs: list[Paragraph]) -> None:
        for page in (self._verdict, self._timeline):
            page.show([Paragraph(), *paragraphs])
