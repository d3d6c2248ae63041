"""The Bot API's failures, by what to do next. None holds the token."""

from deepnode import DeepNodeError


class TelegramError(DeepNodeError):
    """Trying again may help."""


class FloodError(TelegramError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"Telegram asks for a pause of {seconds} s.")
        self.seconds = seconds


class TokenError(TelegramError):
    pass


class RivalError(TelegramError):
    """Another program takes this bot's updates."""


class RefusedError(TelegramError):
    """The same request would be refused again."""


class MovedError(RefusedError):
    def __init__(self, chat_id: int) -> None:
        super().__init__("The group has a new id.")
        self.chat_id = chat_id
