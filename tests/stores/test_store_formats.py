"""What was stored in format 1 in each kind of remote store opens in every release."""

import base64
import gzip
import json
import urllib.request
from pathlib import Path

import pytest
from harness.backend import state_bytes
from harness.stores import Azurite, CloudStorage, Consul, Etcd, Moto, Postgres, on

FROZEN = Path(__file__).parents[1] / "fixtures/stores-1"
LONG = "second " * 80_000  # Makes a view of two chunks.


def put(store, key, value):
    """Without tfkeep. `value` is in base64."""
    server, key_in_store = store.server, f"{store.name}/{key}"
    if isinstance(server, Etcd):
        server.call("kv/put", key=base64.b64encode(key_in_store.encode()).decode(), value=value)
    elif isinstance(server, Consul):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{server.url}/v1/kv/{key_in_store}"
        direct.open(urllib.request.Request(url, base64.b64decode(value), method="PUT")).close()
    elif isinstance(server, Azurite | CloudStorage):
        server.put(store.name, key, base64.b64decode(value))
    else:
        server.s3.put_object(Bucket=store.name, Key=f"prefix/{key}", Body=base64.b64decode(value))


def is_chunked(store):
    return isinstance(store.server, Etcd | Consul)


def frozen_values():
    return json.loads(gzip.decompress((FROZEN / "values.json.gz").read_bytes()))


@pytest.fixture
def frozen(store, machine, stack):
    if is_chunked(store):
        values = frozen_values()
    elif isinstance(store.server, Postgres):
        store.server.sql((FROZEN / "postgres.sql").read_text().replace("SCHEMA_NAME", f'"{store.name}"'))
        values = {}
    elif isinstance(store.server, Moto):
        dump = json.loads((FROZEN / "dynamodb.json").read_text().replace("BUCKET/", f"{store.name}/"))
        values = dump["objects"]
        for item in dump["items"]:
            item["value"]["B"] = base64.b64decode(item["value"]["B"])
            store.server.dynamodb.put_item(TableName=store.name, Item=item)
    else:
        values = json.loads((FROZEN / "s3.json").read_text())
    for key, value in values.items():
        put(store, key, value)
    machine.env["TFKEEP_AGE_KEY_FILE"] = str(FROZEN / "key.txt")
    stack.run("trust")
    return stack


@on()
def test_the_frozen_store_is_read_and_carried_on(store, frozen):
    second = LONG if is_chunked(store) else "second "
    assert frozen.export() == state_bytes(2, value=second)
    assert frozen.run("view").json()["outputs"]["value"]["value"] == second
    frozen.run("rollback", "1")
    assert (frozen.versions(), frozen.export()) == ([1, 2, 3], state_bytes(1, value="first"))


@on("etcd")
def test_a_newer_chunked_blob_is_refused(store, frozen):
    [(key, value)] = [entry for entry in frozen_values().items() if entry[0].startswith("states/app/2-")]
    newer = base64.b64decode(value).replace(b'"tfkeep_blob":1', b'"tfkeep_blob":2')
    put(store, key, base64.b64encode(newer).decode())
    frozen.refuses("export", saying=["newer format"])
