"""The Bot API, through aiogram."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Any

import httpx
from aiogram import Bot, exceptions, methods, types
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiohttp import ClientError, ClientResponseError

from deepnode import Address, Endpoint, Reply
from deepnode.channels.telegram.errors import (
    FloodError,
    MovedError,
    RefusedError,
    RivalError,
    TelegramError,
    TokenError,
)
from deepnode.channels.telegram.text import Text
from deepnode.channels.telegram.updates import User
from deepnode.kit import clip, proxy_for, redact

_WANTED = ["message", "callback_query"]
_SECONDS = 60
_DOWNLOAD_SECONDS = 300
_SLOWEST_BYTES_A_SECOND = 20_000
_RECENT_SECONDS = 600
_NO_PREVIEW = types.LinkPreviewOptions(is_disabled=True)


# These return plain JSON. A reply that aiogram cannot read would look like a failure, and be sent again.
class _GetUpdates(methods.GetUpdates):
    __returning__ = list


class _SendMessage(methods.SendMessage):
    __returning__ = dict  # type: ignore[assignment]


class _SendDocument(methods.SendDocument):
    __returning__ = dict  # type: ignore[assignment]


class _EditMessageText(methods.EditMessageText):
    __returning__ = dict  # type: ignore[assignment]


# aiogram builds a model at its first use, which would hold up the event loop.
for _method in (_GetUpdates, _SendMessage, _SendDocument, _EditMessageText):
    _method.model_rebuild()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exceptions.TelegramRetryAfter as error:
        raise FloodError(error.retry_after) from None
    except exceptions.TelegramMigrateToChat as error:
        raise MovedError(error.migrate_to_chat_id) from None
    except (exceptions.TelegramUnauthorizedError, exceptions.TelegramNotFound):
        raise TokenError("Telegram does not know this token. Copy it again from @BotFather.") from None
    except exceptions.TelegramConflictError as error:
        if "webhook" in error.message.lower():
            raise RivalError(
                "Another program has set a webhook for this bot. Stop it, then switch off and on."
            ) from None
        raise RivalError("Another process is polling with this token. Stop it, or use another bot.") from None
    except (
        exceptions.TelegramBadRequest,
        exceptions.TelegramForbiddenError,
        exceptions.TelegramEntityTooLarge,
    ) as error:
        raise RefusedError(_safe(error.message)) from None
    except exceptions.ClientDecodeError as error:
        if "413 request entity too large" in str(error.data)[:500].lower():
            raise RefusedError("It is too large for the proxy in front of the Bot API.") from None
        raise TelegramError("Telegram cannot be reached: something else answered in its place.") from None
    except exceptions.TelegramAPIError as error:
        raise TelegramError(f"Telegram cannot be reached: {_safe(error.message)}") from None
    except ClientResponseError as error:
        # Its text has the address, and so the token.
        kind = RefusedError if error.status in (400, 403, 404) else TelegramError
        raise kind(f"Telegram answered {error.status}.") from None
    except (ClientError, TimeoutError, UnicodeDecodeError) as error:
        raise TelegramError(f"Telegram cannot be reached: {type(error).__name__}") from None


def _safe(message: str | None) -> str:
    return clip(redact((message or "").replace("%3A", ":")), 300)


def _content(body: Text) -> dict[str, Any]:
    entities = [each.model_dump(exclude_none=True) for each in body.entities]
    return {"text": body.text, "entities": entities, "link_preview_options": _NO_PREVIEW}


def _place(to: Address) -> dict[str, Any]:
    return {"chat_id": int(to.chat), "message_thread_id": to.thread and int(to.thread)}


def _address(to: Address) -> dict[str, Any]:
    reply = {"message_id": int(to.reply_to), "allow_sending_without_reply": True} if to.reply_to else None
    return {**_place(to), "reply_parameters": reply}


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        """Blocking: it loads the certificates."""
        session = AiohttpSession(proxy_for(endpoint.url), api=TelegramAPIServer.from_base(endpoint.url))
        # aiogram reads neither the proxy variables nor SSL_CERT_FILE, and has no argument for certificates.
        session._connector_init["ssl"] = httpx.create_ssl_context()
        self._bot = Bot(endpoint.key, session)

    async def close(self) -> None:
        await self._bot.session.close()

    async def _call(self, method: methods.TelegramMethod[Any], seconds: int = _SECONDS) -> Any:
        with _translated():
            return await self._bot(method, seconds)

    async def me(self) -> User:
        return User.model_validate((await self._call(methods.GetMe())).model_dump(exclude_none=True))

    async def set_commands(self, commands: dict[str, str]) -> None:
        listed = [types.BotCommand(command=name, description=text) for name, text in commands.items()]
        await self._call(methods.SetMyCommands(commands=listed))

    async def updates(self, offset: int | None, seconds: int) -> list[Any]:
        method = _GetUpdates(offset=offset, timeout=seconds, allowed_updates=_WANTED)
        return list(await self._call(method, seconds + 15))

    async def set_webhook(self, url: str, secret: str) -> None:
        # One connection, so that updates come in order.
        await self._call(methods.SetWebhook(url=url, secret_token=secret, max_connections=1, allowed_updates=_WANTED))

    async def delete_webhook(self) -> None:
        await self._call(methods.DeleteWebhook())

    async def webhook(self) -> tuple[str, str]:
        """Its address, and why updates are stuck, if they are."""
        info = await self._call(methods.GetWebhookInfo())
        is_recent = info.last_error_date and time.time() - info.last_error_date.timestamp() < _RECENT_SECONDS
        return info.url, _safe(info.last_error_message) if info.pending_update_count and is_recent else ""

    async def send(
        self, to: Address, body: Text, buttons: Sequence[Sequence[tuple[str, str]]] = (), *, quietly: bool = False
    ) -> str:
        rows = [[types.InlineKeyboardButton(text=label, callback_data=data) for label, data in row] for row in buttons]
        keyboard = types.InlineKeyboardMarkup(inline_keyboard=rows) if rows else None
        method = _SendMessage(**_address(to), **_content(body), reply_markup=keyboard, disable_notification=quietly)
        return str((await self._call(method))["message_id"])

    async def send_document(self, reply: Reply) -> None:
        file = types.BufferedInputFile(reply.content, reply.file_name)
        seconds = _SECONDS + len(reply.content) // _SLOWEST_BYTES_A_SECOND
        await self._call(_SendDocument(**_address(reply.to), document=file), seconds)

    async def edit(self, to: Address, message_id: str, body: Text) -> None:
        """Also takes its buttons away."""
        await self._call(_EditMessageText(chat_id=int(to.chat), message_id=int(message_id), **_content(body)))

    async def delete(self, to: Address, message_id: str) -> None:
        await self._call(methods.DeleteMessage(chat_id=int(to.chat), message_id=int(message_id)))

    async def show_typing(self, to: Address) -> None:
        await self._call(methods.SendChatAction(**_place(to), action="typing"), 5)

    async def answer_press(self, press_id: str, text: str) -> None:
        await self._call(methods.AnswerCallbackQuery(callback_query_id=press_id, text=clip(text, 190)), 10)

    async def download(self, file_id: str, limit: int) -> bytes:
        """Stops reading once it is past the limit."""
        path = (await self._call(methods.GetFile(file_id=file_id))).file_path
        if not path:
            raise RefusedError("file is too big")
        if Path(path).is_absolute():
            return await asyncio.to_thread(self._read_local, Path(path), limit)
        session, content = self._bot.session, bytearray()
        with _translated():
            url = session.api.file_url(self._bot.token, path)
            async with aclosing(session.stream_content(url, timeout=_DOWNLOAD_SECONDS)) as chunks:
                async for chunk in chunks:
                    content += chunk
                    if len(content) > limit:
                        break
        return bytes(content)

    def _read_local(self, path: Path, limit: int) -> bytes:
        """A Bot API server in local mode names a file on its disk, in a folder named after the token."""
        try:
            if not {self._bot.token, self._bot.token.replace(":", "~")} & set(path.resolve().parts):
                raise RefusedError("The Bot API server named a file outside the bot's folder.")
            with path.open("rb") as file:
                return file.read(limit + 1)
        except OSError:
            raise RefusedError("The Bot API server's files cannot be read. Share its folder with deepnode.") from None
