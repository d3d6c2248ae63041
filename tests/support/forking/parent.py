"""The warm parent: imports once, then forks for each stand-in that connects to the socket that it is given."""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module, invalidate_caches

# What deepnode imports only when it needs it.
LIBRARIES = (
    "alembic.command",
    "anthropic.resources",
    "anyio._backends._asyncio",
    "genai_prices.data",
    "httpcore2",
    "jsonschema",
    "langchain_anthropic",
    "openai.resources.responses",
    "rich.markdown",
    "uvicorn.protocols.http.auto",
    "uvicorn.protocols.websockets.auto",
    "uvloop",
)
# These run when they are imported, need a host, or are slow and seldom used.
LEFT_OUT = {"__main__", "migrations", "hosts", "google", "telegram"}


def preload(modules):
    gc.disable()
    for name in modules:
        with suppress(Exception):  # A missing extra, or a fault that the fork will meet and report itself.
            import_module(name)
    # A collection in a fork would otherwise copy every page that holds an object.
    gc.freeze()
    gc.enable()


def modules_of(package):
    for found in pkgutil.iter_modules(import_module(package).__path__):
        if found.name not in LEFT_OUT:
            yield (name := f"{package}.{found.name}")
            yield from modules_of(name) if found.ispkg and name in sys.modules else ()


def prepare_routes():
    """FastAPI would work them out in each server, at its first request."""
    with suppress(Exception):  # As in `preload`.
        list(import_module("fastapi.routing").iter_route_contexts(import_module("deepnode.server.app").app.routes))
    gc.freeze()


def receive(connection):
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile() as lines:
        return json.loads(lines.readline()), streams


def tell(connection, number):
    with suppress(ConnectionError):
        connection.sendall(b"%d\n" % number)


def serve(listener):
    """Returns only in a fork, with what it is to run."""
    forks = {}
    while True:
        ready, _, _ = select.select([sys.stdin, listener, *forks], [], [], 0.02 if forks else None)
        for connection, pid in list(forks.items()):
            if connection in ready or sys.stdin in ready:  # Its stand-in has gone, or the tests have.
                os.kill(pid, signal.SIGKILL)
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                tell(connection, os.waitstatus_to_exitcode(status))
                connection.close()
                del forks[connection]
        if sys.stdin in ready:
            os._exit(0)
        if listener in ready:
            connection, _ = listener.accept()
            try:
                request, streams = receive(connection)
            except (ConnectionError, ValueError):  # The stand-in was killed while it queued.
                connection.close()
                continue
            preload(request["preloads"])
            if (pid := os.fork()) == 0:
                for inherited in (listener, connection, *forks):
                    inherited.close()
                return request, streams
            forks[connection] = pid
            tell(connection, pid)
            for stream in streams:
                os.close(stream)


def take_over(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # The old objects remember whether their files could seek.
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = sys.__stdout__ = reopened(sys.stdout)
    sys.stderr = sys.__stderr__ = reopened(sys.stderr)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.path[:0] = [request["folder"], *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    invalidate_caches()
    sys.argv[1:] = request["arguments"]
    signal.signal(signal.SIGINT, signal.default_int_handler)


def reopened(old):
    binary = open(old.fileno(), "wb", buffering=0 if old.write_through else -1, closefd=False)  # noqa: SIM115
    return type(old)(
        binary, old.encoding, old.errors, line_buffering=old.line_buffering, write_through=old.write_through
    )


def run(module):
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        exit_codes.append(ending.code or 0)
        raise
    exit_codes.append(0)


def skip_teardown():
    """Python has joined the threads and run the other exit handlers. Taking every module apart would take a second."""
    if exit_codes and isinstance(exit_codes[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exit_codes[0])


if __name__ == "__main__":
    exit_codes = []
    atexit.register(skip_teardown)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    preload(LIBRARIES)
    preload(modules_of("deepnode"))
    prepare_routes()
    request, streams = serve(socket.socket(fileno=int(sys.argv[1])))
    take_over(request, streams)
    run(request["module"])
