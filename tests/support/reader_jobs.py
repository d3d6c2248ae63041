"""Jobs that tell a test what goes on inside a reader."""

import os
import re
import sys
import time
from pathlib import Path


def facts():
    return {"pid": os.getpid(), "environment": dict(os.environ), "modules": list(sys.modules)}


def take(megabytes):
    return len(bytes(megabytes * 2**20)) // 2**20


def spin(note=None):
    """In C code that never lets go of the interpreter."""
    if note:
        Path(f"{note}.part").write_text(str(os.getpid()))
        Path(f"{note}.part").rename(note)
    re.match("(a+)+b", "a" * 100)


def crash():
    os.abort()


def hold(folder, name, megabytes=0):
    """Notes that it has begun, and ends when the file `go` is there."""
    take(megabytes)
    with Path(folder, "begun").open("a") as begun:
        begun.write(f"{name}\n")
    while not Path(folder, "go").exists():
        time.sleep(0.01)


def size_of(data):
    return len(data)
