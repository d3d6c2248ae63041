"""What to leave out of a request that was refused, so that no stored message can jam a conversation for good."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from langchain_core.messages import AIMessage, AnyMessage

from deepnode.agent.execution.context import Scope
from deepnode.agent.messages.history import UNANSWERED, WITHHELD, WRITTEN_BY, without_withheld
from deepnode.agent.messages.images import has_images
from deepnode.providers.failures import ProviderError
from deepnode.providers.model import Model

Part = Literal["signatures", "images", "unanswered"]

_SIGNATURE = r"signature|encrypted.content|`thinking` block|'reasoning' item|type 'reasoning'|Item with id"
# About the model, and not about one image, since it holds for every conversation from then on.
_NO_IMAGES = re.compile(
    r"image input is not supported|(not|that) support (image input|vision|multimodal)|only supported by certain models"
    r"|not a multimodal model|missing data required for image input",
    re.IGNORECASE,
)
_NOBODY = "refused"
_WARNINGS = {
    "signatures": "The earlier replies were sent again without their reasoning.",
    "images": "The request was sent again without its images.",
    "unanswered": "An earlier message that got no answer was the cause, and is left out from now on.",
}


def _unanswered(messages: Sequence[AnyMessage]) -> list[AIMessage]:
    """The notices since the last real reply. Whatever came before that reply has been accepted once."""
    notices = []
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            if not message.response_metadata.get(UNANSWERED):
                break
            notices.append(message)
    return [notice for notice in notices if notice.response_metadata[UNANSWERED] != WITHHELD]


@dataclass
class Remedies:
    """For one request to one model. Each remedy is tried once."""

    messages: Sequence[AnyMessage]
    left_out: dict[Part, ProviderError] = field(default_factory=dict)

    def find(self, failure: ProviderError, among: Collection[Part] = get_args(Part)) -> bool:
        is_content = failure.kind == "refused" and failure.status in (None, 400, 415, 422)
        is_too_heavy = failure.kind == "overflow" and (failure.status == 413 or "payload size" in failure.said)
        fitting: dict[Part, object] = {
            "signatures": failure.is_about(_SIGNATURE),
            "images": has_images(self.messages) and (is_content or is_too_heavy or failure.is_about("image")),
            "unanswered": (is_content or failure.is_about("flagged|moderation")) and _unanswered(self.messages),
        }
        part = next((part for part in among if fitting[part] and part not in self.left_out), None)
        if part:
            self.left_out[part] = failure
        return part is not None

    def applied(self) -> list[AnyMessage]:
        suspects = {notice.id for notice in _unanswered(self.messages)} if "unanswered" in self.left_out else set()
        messages = without_withheld(self.messages, suspects)
        if "signatures" not in self.left_out:
            return messages
        disowned = {"response_metadata": {WRITTEN_BY: _NOBODY}}
        return [each.model_copy(update=disowned) if isinstance(each, AIMessage) else each for each in messages]

    async def keep(self, scope: Scope, model: Model) -> None:
        """They worked. The marks go onto the remembered messages themselves, so later requests need no refusal."""
        if "signatures" in self.left_out:
            for message in self.messages:
                if isinstance(message, AIMessage):
                    message.response_metadata[WRITTEN_BY] = _NOBODY
        if "unanswered" in self.left_out:
            for notice in _unanswered(self.messages):
                notice.response_metadata[UNANSWERED] = WITHHELD
        if "images" in self.left_out and _NO_IMAGES.search(self.left_out["images"].said):
            model.takes_images = False
        for part, failure in self.left_out.items():
            await scope.warn(f"{failure} {_WARNINGS[part]}")
