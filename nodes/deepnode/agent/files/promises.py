"""What holds for an agent's files, shell and memory files whatever its model does, in words for the owner."""

from collections.abc import Iterator
from typing import NamedTuple

from deepnode.agent.config import AgentConfig
from deepnode.agent.files.permissions import Permissions
from deepnode.spec import limits
from deepnode.storage.trash import KEPT_DAYS
from deepnode.storage.user_folders import is_per_user


class FilePromise(NamedTuple):
    code: str
    text: str
    holds: bool = True
    """False for a sentence about what is not certain."""


def file_promises(config: AgentConfig) -> Iterator[FilePromise]:
    is_on_disk = config.enable_filesystem and config.filesystem_backend == "filesystem"
    named = config.filesystem_root_dir if is_on_disk else ""
    is_shared = bool(named) and not is_per_user(named)
    if is_shared:
        yield FilePromise("shared_folder", f"All users work in the same folder, {named}.", holds=False)
    elif config.enable_filesystem:
        yield FilePromise("guests_apart", "No guest can read or change the files that are kept for another.")
    if named:
        yield FilePromise("restorable", f"What a file tool deletes or replaces can be restored for {KEPT_DAYS} days.")
    if named and config.enable_execute:
        yield FilePromise("shell_is_final", "What a shell command deletes or changes cannot be restored.", holds=False)
    if is_on_disk or config.read_only_folders or config.skills:
        yield _on_secrets(config)
    if config.enable_execute:
        gigabytes = limits.SHELL_DISK_BYTES // (1024 * limits.MEGABYTE)
        yield FilePromise("shell_confined", f"A command has no network, and is stopped at {gigabytes} GB of disk.")
    if config.memory_files:
        yield FilePromise("memory_private", "A user's memory files are used for nobody else, and never in a group.")
    if config.enable_filesystem and not is_shared:
        megabytes = limits.GUEST_BYTES // limits.MEGABYTE
        yield FilePromise("guest_storage", f"Once a guest has stored {megabytes} MB, their new files are refused.")


def _on_secrets(config: AgentConfig) -> FilePromise:
    hidden = "Files with a secret's name, such as .env and private keys, are hidden"
    if Permissions(config.permissions).may_open_secrets:
        return FilePromise("secrets_by_permission", f"{hidden}, except any that your permissions name.")
    return FilePromise("secrets_hidden", f"{hidden}.")
