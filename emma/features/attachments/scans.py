"""Shows a document's scanned pages as pictures, if any model can see them, and says what could not be read."""

import msgspec

from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.account.profile import translator_for
from emma.features.attachments.reading import PartlyReadFile, sent_in, with_files_changed
from emma.features.turns import Turn
from emma.homes.homes import Homes
from emma.models.messages import Attachment, Message
from emma.text.sentences import together

NOBODY_SEES = Phrase("No model here reads pictures, so its scanned pages were not read.")


async def with_scans_shown(context: Context, homes: Homes) -> Turn:
    """Returns the turn with plain attachments alone, and adds a receipt for each new one that was not read whole."""
    turn, model = context.turn, context.model
    if not any(type(item) is PartlyReadFile for message in sent_in(turn) for item in message.attachments):
        return turn
    say = await translator_for(homes, context.caller, turn.language_hint)  # The turn has not read the profile yet.
    can_see = model and (model.may_pass_on_pictures or (await model.client.learn()).vision is not False)

    async def shown(message: Message, is_new: bool) -> Message:
        images, attachments = message.images, []
        for item in message.attachments:
            if isinstance(item, PartlyReadFile):
                images += item.scans if can_see else ()
                unseen: str | Phrase = NOBODY_SEES if item.scans and not can_see else ""
                if (unread := say(together(unseen, item.unread))) and is_new and turn.is_read_by_a_person:
                    context.receipts.append(f"`{' '.join(item.name.replace('`', '').split())}`: {unread}")
                item = Attachment(item.name, f"{item.text}\n\n[{unseen}]" if unseen else item.text)
            attachments.append(item)
        return msgspec.structs.replace(message, images=images, attachments=tuple(attachments))

    return await with_files_changed(turn, shown)
