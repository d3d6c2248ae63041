"""Puts the start-up hook into this Python environment, and takes it out."""

import py_compile
import shutil
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deepnode import DeepNodeError

_MODULE = "_deepnode_pipelit"


def hook_file() -> Path:
    return Path(sysconfig.get_path("purelib"), f"{_MODULE}.pth")


def is_installed() -> bool:
    return hook_file().is_file() and hook_file().with_suffix(".py").is_file()


def install() -> None:
    with _changing() as hook:
        shutil.copyfile(Path(__file__).with_name("startup.py"), hook.with_suffix(".py"))
        # Other users' programs may not be allowed to cache it, and would compile it at every start.
        py_compile.compile(str(hook.with_suffix(".py")))
        hook.write_text(f"import {_MODULE}; {_MODULE}.start()\n")


def uninstall() -> None:
    with _changing() as hook:
        for file in (hook, hook.with_suffix(".py"), *hook.parent.glob(f"__pycache__/{_MODULE}.*")):
            file.unlink(missing_ok=True)


@contextmanager
def _changing() -> Iterator[Path]:
    hook = hook_file()
    try:
        yield hook
    except OSError as error:
        raise DeepNodeError(
            f"Cannot change {hook.parent}: {error.strerror}. Run this as the user who installed Pipelit's packages."
        ) from None
