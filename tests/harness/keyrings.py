"""What a state's keys look like from outside."""

import base64
import contextlib
import json
import re
import sqlite3
from pathlib import Path
from urllib.parse import quote


@contextlib.contextmanager
def _records(store):
    with contextlib.closing(sqlite3.connect(store / "records.db")) as database, database:
        yield database


def stored_head(store, name="app"):
    """From the folder of a file:// store."""
    with _records(store) as database:
        return json.loads(database.execute("SELECT value FROM records WHERE key = ?", (f"heads/{name}",)).fetchone()[0])


def replace_head(store, head):
    with _records(store) as database:
        row = (json.dumps(head).encode(), f"heads/{quote(head['name'], safe='')}")
        assert database.execute("UPDATE records SET value = ? WHERE key = ?", row).rowcount == 1


def stored_wraps(store, name="app"):
    return {wrap["key"]: base64.b64decode(wrap["data"]) for wrap in stored_head(store, name)["keyring"]["wraps"]}


def key_statuses(stack, *arguments, state="app", **options):
    """Each key's status, and whether it can be retired."""
    rows = stack.run("keys", "list", "--json", *arguments, **options).json()
    return {row["key"]: (row["status"], row["can_retire"]) for row in rows if row["state"] == state}


def recover_as_documented(stack, store, name, key):
    page = (Path(__file__).parents[2] / "docs/guide/backup.md").read_text()
    script = re.search(r"## Read a state without tfkeep.*?```sh\n(.*?)```", page, re.DOTALL)[1]
    return stack.call("bash", "-euo", "pipefail", "-c", script, STORE=store, NAME=name, KEY=key).stdout
