"""Has the warm parent run a module with this process's streams, environment and folder, and ends as that does."""

import json
import os
import signal
import socket
import sys

address, preloads, pid_pipe, module, *arguments = sys.argv[1:]
request = {
    "module": module,
    "arguments": arguments,
    "preloads": preloads.split(",") if preloads else [],
    "environment": dict(os.environ),
    "folder": os.getcwd(),  # noqa: PTH109 - pathlib would double this program's time.
}

with socket.socket(socket.AF_UNIX) as parent, parent.makefile() as replies:
    parent.connect(address)
    socket.send_fds(parent, [b"!"], [0, 1, 2])
    parent.sendall(f"{json.dumps(request)}\n".encode())
    pid = replies.readline()
    if pid_pipe:
        with os.fdopen(int(pid_pipe), "w") as pipe:
            pipe.write(pid)
    code = int(replies.readline())

if code < 0:
    if -code != signal.SIGKILL:
        signal.signal(-code, signal.SIG_DFL)
    signal.raise_signal(-code)
os._exit(code)
