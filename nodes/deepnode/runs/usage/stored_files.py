"""What one user has stored with a workflow, and the limit on that for a guest. Blocking."""

from collections.abc import Mapping

from sqlalchemy import select

from deepnode.languages.notices import Notice
from deepnode.plumbing.content import Files
from deepnode.spec import limits
from deepnode.spec.errors import TooLargeError
from deepnode.spec.identity import encode_id
from deepnode.storage.allowances import Allowance, Allowances
from deepnode.storage.database import Database
from deepnode.storage.disk_space import survey
from deepnode.storage.files import files_of_user
from deepnode.storage.run_table import runs
from deepnode.storage.storage import Storage
from deepnode.storage.tables import files, threads
from deepnode.storage.user_folders import guest_folder


def stored_files(database: Database, workflow_id: str, user: str) -> dict[str, int]:
    """Sizes by hash, since equal files are stored once. It covers their runs, conversations and memory."""
    # ";" follows ":", so this range holds the user's conversations, and an index serves it.
    theirs = f"{encode_id(user)}:", f"{encode_id(user)};"
    of_a_run = files.c.owner.between("run:" + runs.c.id + ":", "run:" + runs.c.id + ";")
    in_runs = select(files.c.digest, files.c.size, runs.c.conversation_id).join_from(runs, files, of_a_run)
    of_a_thread = files.c.owner == "thread:" + threads.c.id
    in_threads = select(files.c.digest, files.c.size, threads.c.conversation_id).join_from(threads, files, of_a_thread)
    rows = [
        *database.rows(in_runs.where(runs.c.conversation_id.between(*theirs))),
        *database.rows(in_threads.where(threads.c.conversation_id.between(*theirs))),
    ]
    ending = f":{encode_id(workflow_id)}"
    sizes = {row.digest: row.size for row in rows if row.conversation_id.partition("#")[0].endswith(ending)}
    for shelf in ("files", "memory"):
        kept = files_of_user(database, workflow_id, user, shelf).all()
        sizes |= {content.digest: content.size for content in kept.data.values()}
    return sizes


def new_bytes(stored: Mapping[str, int], sent: Files) -> int:
    return sum({each.digest: each.size for each in sent.data.values() if each.digest not in stored}.values())


def require_room(storage: Storage, workflow_id: str, guest: str, attachments: Files) -> None:
    """What fits is counted towards the daily bytes of the workflow's guests."""
    stored = stored_files(storage.database, workflow_id, guest)
    if not (added := new_bytes(stored, attachments)):
        return
    on_disk = survey(guest_folder(storage.home, workflow_id, guest)).total
    if sum(stored.values()) + on_disk + added > limits.GUEST_BYTES:
        raise TooLargeError(Notice("storage_is_full", megabytes=limits.GUEST_BYTES // limits.MEGABYTE))
    Allowances(storage.database).count(added, Allowance.of_guests(workflow_id))
