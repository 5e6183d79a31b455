"""The list of pending token requests. Choosing one plans its approval."""

from ....actions.tokens import PendingToken, is_far_reaching, lifetime_of, pending_tokens
from ....model.intent import Intent
from ....themes.tones import Tone
from ....widgets.base.picker import PickerDialog, PickerOption
from ....widgets.base.spans import toned
from ...feature import ScreenController


def _option(pending: PendingToken) -> PickerOption:
    request = pending.request
    label = f"{request['id']}  {request['identity']} from {request['address']}"
    grants = f"{' '.join(request['limits']) or 'every right'} {lifetime_of(request)}"
    return PickerOption(label, pending.intent, toned(grants, Tone.WARNING if is_far_reaching(request) else Tone.MUTED))


async def choose_token_request(controller: ScreenController) -> Intent | None:
    pending, unseen = await pending_tokens(controller.engine)
    if not pending:
        controller.tell(" ".join(["No pending token request is in sight.", *unseen]))
        return None
    if unseen:
        controller.tell(" ".join(unseen))
    picker = PickerDialog[Intent]("Pending token requests", [_option(each) for each in pending])
    return await controller.app.push_screen_wait(picker)
