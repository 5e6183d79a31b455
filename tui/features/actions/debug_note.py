"""The line above the footer that says where debug logging is on."""

from ....model.debug_logging import daemon_words, debug_logging_on
from ....model.names import short_host
from ....model.state import State
from ....themes.tones import Tone
from ....widgets.base.cells import brief
from ....widgets.base.spans import Span


def debug_note(state: State) -> list[Span]:
    places: list[str] = []
    for machine in state.machines.values():
        for each in debug_logging_on(machine):
            place = f"{daemon_words(each.daemon)} on {short_host(machine.name)}"
            if each.since and each.since <= machine.time + 60:
                place += f" ({each.user}, {brief(max(0, machine.time - each.since))} ago)"
            places.append(place)
    if not places:
        return []
    return [("Debug logging is on", Tone.WARNING), (f" for {', '.join(places)}", Tone.PLAIN)]
