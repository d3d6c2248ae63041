"""Starts a workflow on a message to a Telegram bot."""

import asyncio
import re
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from deepnode import (
    BuildContext,
    ChannelConfig,
    Endpoint,
    Hint,
    InputError,
    Look,
    NodeConfig,
    Problem,
    Service,
    Trigger,
    trigger_spec,
)
from deepnode.channels.telegram.errors import TelegramError
from deepnode.kit import Trimmed, clean_url


async def _test_token(endpoint: Endpoint) -> str:
    if not has_extra():
        raise InputError(NO_EXTRA)
    module = await asyncio.to_thread(import_module, "deepnode.channels.telegram.client")
    client = await asyncio.to_thread(module.Client, endpoint)
    try:
        return f"This is the bot @{(await client.me()).username}."
    except TelegramError as error:
        raise InputError(str(error)) from None
    finally:
        await client.close()


BOT_API = Service(
    name="telegram",
    url="https://api.telegram.org",
    key_name="bot token",
    key_variable="TELEGRAM_BOT_TOKEN",
    url_variable="DEEPNODE_TELEGRAM_API_URL",
    key_pattern=r"[0-9]{1,18}:[A-Za-z0-9_-]+",
    key_advice="One looks like 123456789:AAE… Copy it again from @BotFather.",
    test=_test_token,
)
NO_EXTRA = "Telegram support is not installed. In deepnode's folder, run: pip install '.[telegram]'"
_MODES = {"polling": "Polling (needs no public URL)", "webhook": "Webhook"}
_WITH_THOUSANDS = re.compile(r"[0-9]{1,3}(,[0-9]{3})+")
_DIGIT_GROUP = re.compile(r"[0-9]{1,5}")


def _one_each(given: Any) -> Any:
    """People write one id without a list, and several on a line."""
    entries = [given] if isinstance(given, int) else given
    if not isinstance(entries, list):
        return given
    return [part for entry in entries for part in _people_in(str(entry))]


def _people_in(line: str) -> list[str]:
    """A number that is written in groups, such as a phone number, stays whole. Its groups are strangers' ids."""
    if _WITH_THOUSANDS.fullmatch(line.strip()):
        return [line]
    people: list[str] = []
    for part in re.split(r"[,;\n]", line):
        words = part.split()
        are_people = all(_id_or_name(word) and not _DIGIT_GROUP.fullmatch(word) for word in words)
        people += words if are_people else [part]
    return people


def _id_or_name(given: str) -> str:
    """Empty for an entry that is neither. The others are still served, and a check names its line."""
    if re.fullmatch(r"[1-9][0-9]{0,18}", given):
        return given
    # Without its @, it may be a first name, which as a user name belongs to a stranger.
    name = re.fullmatch(r"(?:@|(?:https?://)?t\.me/)([A-Za-z][A-Za-z0-9_]{2,31})", given)
    return f"@{name[1].lower()}" if name else ""


People = Annotated[list[Annotated[Trimmed, AfterValidator(_id_or_name)]], BeforeValidator(_one_each)]


class _Bot(NodeConfig):
    """A base of its own, so that the form begins with the token."""

    credential: Annotated[Trimmed, Hint("service_credential")] = Field(
        "",
        title="Bot token",
        description="The name of a stored token from @BotFather. Leave it empty to use `TELEGRAM_BOT_TOKEN`.",
    )


class TelegramConfig(ChannelConfig, _Bot):
    """A Telegram bot."""

    allowed_users: Annotated[People, Hint(grants="Lets these Telegram users run it")] = Field(
        [],
        title="Allowed users",
        description="The ids or @names of the people who may use the bot. Anyone else is only told their id.",
    )
    owners: Annotated[People, Hint(grants="Lets these Telegram users approve calls")] = Field(
        [],
        title="Owners",
        description="The ids of the people who decide the calls that need the owner's approval. They may also use the "
        "bot. Each has to write to it once before it can write to them.",
    )
    mode: Annotated[Literal["polling", "webhook"], Hint(labels=_MODES)] = Field(
        "polling",
        title="Mode",
        description="How messages reach this server. With polling, the server fetches them from Telegram. With a "
        "webhook, Telegram sends them to the server.",
    )
    public_url: Annotated[
        Trimmed, AfterValidator(clean_url), Hint(show_when={"mode": "webhook"}, grants="Has the bot's messages sent to")
    ] = Field("", title="Public URL", description="The HTTPS URL at which Telegram can reach this server.")

    def skipped_entries(self) -> Iterator[Problem]:
        """They are not repeated, as people paste the bot's token here."""
        for index in (index for index, entry in enumerate(self.allowed_users) if not entry):
            fix = "an allowed user is an id, such as 123456789, or a user name with its @. List people, not groups."
            yield Problem(
                f"this entry is skipped: {fix}", f"allowed_users[{index}]", severity="warning", code="skipped"
            )
        for index in (index for index, entry in enumerate(self.owners) if not entry.isdigit()):
            fix = "an owner is an id, such as 123456789. A bot cannot write to a user name."
            yield Problem(f"this entry is skipped: {fix}", f"owners[{index}]", severity="warning", code="skipped")


def _check(config: TelegramConfig, _wired: object) -> Iterator[Problem]:
    yield from config.skipped_entries()
    if config.mode == "webhook" and not config.public_url:
        yield Problem("a webhook needs this server's public URL. Enter it, or choose polling.", "public_url")


def has_extra() -> bool:
    return all(map(find_spec, ("aiogram", "telegramify_markdown")))


def _start(config: TelegramConfig, context: BuildContext) -> Trigger:
    if not has_extra():
        raise InputError(NO_EXTRA)
    from deepnode.channels.telegram.channel import TelegramChannel

    endpoint = context.credential(config.credential, BOT_API)
    return TelegramChannel(endpoint, config.public_url if config.mode == "webhook" else "")


SPEC = trigger_spec(
    type="trigger_telegram",
    title="Telegram",
    description="Starts the workflow when a Telegram bot gets a message.",
    config=TelegramConfig,
    check=_check,
    start=_start,
    service=BOT_API,
    look=Look(color="#0284c7", icon="paper-plane", width=230),
)
