"""What the stand-in HTTP servers share."""

from contextlib import suppress


class Quiet:
    """Mixed into a request handler: it logs nothing, and lets a client hang up."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()
