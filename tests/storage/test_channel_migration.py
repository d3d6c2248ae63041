"""Format 4 moves Telegram's rows into the tables of all channels. These rows are not in the recorded release."""

import json
import time
from contextlib import closing

from deepnode import Address, Storage
from deepnode.channels.records import Records, queue_of
from deepnode.channels.telegram.updates import Update
from deepnode.triggers import records
from tests.release.snapshots import load, restore
from tests.support.servers import ON_BOTH_DATABASES


def update(number, chat, **fields):
    kind = "private" if chat > 0 else "supergroup"
    message = {"message_id": number + 100, "chat": {"id": chat, "type": kind}, "from": {"id": 7}, **fields}
    return {"update_id": number, "message": message}


PRESS = {"update_id": 4, "callback_query": {"id": "p", "from": {"id": 7}, "message": update(4, -9)["message"]}}
WAITING = {
    "7/None:7": update(1, 7, text="hi \x00"),
    "-8/3:7": update(2, -8, text="in a topic", message_thread_id=3, is_topic_message=True),
    "-8/None:7": update(3, -8, media_group_id="album"),
    "-9/None:7": PRESS,
}
WHOLE_ALBUM = [update(number, 6, media_group_id="whole") for number in (5, 6)]
FILE = {"kind": "document", "place": {"chat": 7, "topic": None, "reply_to": 5}, "file_name": "a.txt"}
FILE |= {"body": {"text": "", "entities": []}, "question": "", "message_id": None}


def old_rows():
    now = time.time()
    arrivals = [(each["update_id"], lane, [each], "false") for lane, each in WAITING.items()]
    for number, lane, body, is_whole in [*arrivals, (5, "6/None:7", WHOLE_ALBUM, "true")]:
        yield "inbox", f"5, {number}, '{lane}', '{json.dumps(body)}', {is_whole}, {now}"
    yield "strangers", f"5, 11, 'Earlier', '', {now - 9}"
    yield "strangers", f"5, 12, 'Later', 'later', {now}"
    yield "moved_chats", "-100, -8"


@ON_BOTH_DATABASES
def test_waiting_updates_files_strangers_and_moved_groups_arrive_whole(home, database_url):
    snapshot, schema = load("postgres" if database_url else "sqlite"), "public." if database_url else ""
    content = r"'\x00ff'" if database_url else "x'00ff'"
    rows = [*old_rows(), ("outbox", f"5, 'file', 7, 1, '{json.dumps(FILE)}', {content}, {time.time()}")]
    inserts = "".join(f"\nINSERT INTO {schema}telegram_{table} VALUES ({values});" for table, values in rows)
    if database_url:
        snapshot["postgres"] += inserts
    else:
        snapshot["sqlite"]["deepnode.db"] += inserts
    restore(snapshot, home, database_url)

    with closing(Storage(home)) as storage:
        stored = Records(storage.database, "telegram:5")
        for body in WAITING.values():
            arrival = Update.model_validate(body).arrival(body)
            assert stored.arrivals(queue_of(arrival)) == [arrival]
        (album,) = stored.arrivals('["6", null, "7"]')
        assert ([album.body, *album.later_parts], album.group) == (WHOLE_ALBUM, "")
        _, file = stored.first_reply("7")
        assert (file.kind, file.to, file.content) == ("file", Address(chat="7", reply_to="5"), b"\x00\xff")
        strangers = records.note(storage.database, "trigger_telegram", "strangers:5")
        assert [(each["id"], each["name"]) for each in strangers] == [(12, "Later"), (11, "Earlier")]
        assert records.note(storage.database, "trigger_telegram", "moved:-100") == -8
        assert [(row.node_id, row.name) for row in records.reported(storage.database)] == [("chat", "@Helper_bot")]
