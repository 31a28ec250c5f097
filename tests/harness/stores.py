"""The real servers behind remote stores, and a look into them that does not go through tfkeep."""

import base64
import contextlib
import functools
import hmac
import json
import os
import secrets
import signal
import ssl
import subprocess
import threading
import urllib.request
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from xml.etree import ElementTree

import pytest

from harness import needs
from harness.google import TOKEN, Google
from harness.mock_aws import moto_command
from harness.processes import PATIENCE, bare_environment, free_port, server, wait_until
from harness.proxy import Proxy

AWS = {"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "tester-secret"}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def on(*kinds):
    """Runs a test with the fixture `store` of each kind, by default all, in the worker that owns its server."""
    cases = [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in kinds or SERVERS]
    return pytest.mark.parametrize("store", cases, indirect=True)


def fetch(url, body=None, method=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    with _DIRECT.open(urllib.request.Request(url, data, headers or {}, method=method), timeout=PATIENCE) as reply:
        return reply.read()


def _answers(url, body=None):
    try:
        return fetch(url, body)
    except OSError:
        return b""


def _base64(text):
    return base64.b64encode(text.encode()).decode()


@dataclass
class Store:
    """`name` is its bucket and table, or its prefix."""

    server: object
    name: str

    def address(self, via=None):
        return self.server.address(self.name, via or self.server.url)

    def settings(self, via=None):
        """The variables that make tfkeep use it, through the proxy at `via` if one is given."""
        return self.server.variables(via or self.server.url) | {"TFKEEP_STORE": self.address(via)}

    def bodies(self):
        """The keys of all that holds a version's bytes, chunks included."""
        return sorted(key for key in self.server.keys(self.name) if ".age" in key)

    def prune(self):
        """The command that removes all unused bodies. Where records and blobs are apart, that must be asked for."""
        return ("prune", "--orphans") if isinstance(self.server, Moto) else ("prune",)

    def remove(self, key):
        self.server.remove(self.name, key)


class Server:
    """Runs for the length of a block. Subclasses give `command`, `is_ready` and the service's own dialect."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = bare_environment(folder)
        self._running = contextlib.ExitStack()

    def launch(self):
        self.process = self._running.enter_context(server(self.command(), self.port, self.folder / "log", self.env))

    def wait(self):
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), self.url)
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def kill(self):
        self._running.close()

    def __enter__(self):
        self.launch()
        self.wait()
        return self

    def __exit__(self, *_):
        self.kill()

    @contextlib.contextmanager
    def stopped(self):
        self.kill()
        try:
            yield
        finally:
            self.__enter__()

    def new_store(self):
        return Store(self, f"team-{secrets.token_hex(6)}")

    def variables(self, url):
        return {}

    def written_key(self, request):
        """The key that a request through a proxy writes, with the store's name before it. Empty for any other."""
        return unquote(urlsplit(request.path).path) if request.method == "PUT" else ""


class Minio(Server):
    """S3 alone, with signatures checked."""

    def command(self):
        self.env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        self.env |= {"MINIO_ROOT_USER": AWS["AWS_ACCESS_KEY_ID"], "MINIO_ROOT_PASSWORD": AWS["AWS_SECRET_ACCESS_KEY"]}
        return ["minio", "server", self.folder / "data", "--address", f"127.0.0.1:{self.port}"]

    def is_ready(self):
        with contextlib.suppress(OSError):
            return fetch(f"{self.url}/minio/health/cluster") is not None

    def client(self, service):
        import boto3  # Slow to import, and most tests do without.
        from botocore.config import Config

        keys = {name.lower(): value for name, value in AWS.items() if "KEY" in name}
        return boto3.client(service, AWS["AWS_REGION"], endpoint_url=self.url, config=Config(proxies={}), **keys)

    @functools.cached_property
    def s3(self):
        return self.client("s3")

    def new_store(self):
        store = super().new_store()
        self.s3.create_bucket(Bucket=store.name)
        return store

    def address(self, name, url):
        return f"s3://{name}/prefix"

    def variables(self, url):
        return AWS | {"AWS_ENDPOINT_URL": url}

    def keys(self, name):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=name)
        return [entry["Key"].removeprefix("prefix/") for page in pages for entry in page.get("Contents", [])]

    def remove(self, name, key):
        self.s3.delete_object(Bucket=name, Key=f"prefix/{key}")


class Moto(Minio):
    """S3 and DynamoDB. moto tests a condition and writes in two steps, so `url` hands it one request at a time."""

    def command(self):
        return moto_command(self.port)

    def is_ready(self):
        return True

    def launch(self):
        super().launch()
        self._door_port = free_port()
        self.url = f"http://127.0.0.1:{self._door_port}"
        self._open()

    def _open(self):
        turn = threading.Lock()

        def in_turn(request):
            with turn:
                return request.forward()

        self._door = Proxy(f"http://127.0.0.1:{self.port}", in_turn, self._door_port).__enter__()

    def _close(self):
        self._door.hook = lambda request: None
        self._door.__exit__()

    def kill(self):
        self._close()
        super().kill()

    @contextlib.contextmanager
    def stopped(self):
        """moto keeps nothing on disk, so only its port closes."""
        self._close()
        try:
            yield
        finally:
            self._open()

    @functools.cached_property
    def dynamodb(self):
        return self.client("dynamodb")

    def new_table(self, name, *keys):
        self.dynamodb.create_table(
            TableName=name,
            BillingMode="PAY_PER_REQUEST",
            KeySchema=[{"AttributeName": k, "KeyType": t} for k, t in zip(keys, ("HASH", "RANGE"), strict=False)],
            AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
        )

    def new_store(self):
        store = super().new_store()
        self.new_table(store.name, "pk", "sk")
        return store

    def address(self, name, url):
        return f"s3://{name}/prefix?dynamodb_table={name}"

    def remove(self, name, key):
        super().remove(name, key)
        folder, _, last = key.rpartition("/")
        self.dynamodb.delete_item(TableName=name, Key={"pk": {"S": f"{name}/prefix/{folder}/"}, "sk": {"S": last}})

    def written_key(self, request):
        if not request.headers.get("x-amz-target", "").endswith("PutItem"):
            return super().written_key(request)
        item = json.loads(request.body)["Item"]
        return item["pk"]["S"] + item["sk"]["S"]


class Etcd(Server):
    """One member. With an `authority`, it also has a port, `tls_port`, that demands a client certificate."""

    def __init__(self, folder, authority=None):
        super().__init__(folder)
        self.peer = f"http://127.0.0.1:{free_port()}"
        self.members = [self]
        self.authority = authority
        self.tls_port = free_port()

    def command(self):
        flags = {
            "name": self.port,
            "data-dir": self.folder / "data",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": self.peer,
            "initial-advertise-peer-urls": self.peer,
            "initial-cluster": ",".join(f"{member.port}={member.peer}" for member in self.members),
        }
        if self.authority:
            flags["listen-client-urls"] += f",https://127.0.0.1:{self.tls_port}"
            flags["cert-file"], flags["key-file"] = self.authority.issue("etcd")
            flags |= {"client-cert-auth": "true", "trusted-ca-file": self.authority.file}
        return ["etcd", *(f"--{name}={value}" for name, value in flags.items())]

    def is_ready(self):
        return b"true" in _answers(f"{self.url}/health")

    def call(self, method, **request):
        return json.loads(fetch(f"{self.url}/v3/{method}", request))

    def is_leader(self):
        status = self.call("maintenance/status")
        return status.get("leader") == status["header"]["member_id"]

    def address(self, name, url):
        return f"etcd+{url}/{name}"

    def keys(self, name):
        found = self.call("kv/range", key=_base64(f"{name}/"), range_end=_base64(f"{name}0"), keys_only=True)
        return [base64.b64decode(pair["key"]).decode().removeprefix(f"{name}/") for pair in found.get("kvs", [])]

    def remove(self, name, key):
        self.call("kv/deleterange", key=_base64(f"{name}/{key}"))

    def written_key(self, request):
        if not request.path.endswith("/txn"):
            return ""
        return base64.b64decode(json.loads(request.body)["success"][0]["request_put"]["key"]).decode()


@contextlib.contextmanager
def three_etcd_members(folder):
    """One cluster, for the length of the block."""
    members = [Etcd(folder / f"member-{number}") for number in range(3)]
    with contextlib.ExitStack() as running:
        for member in members:
            member.members = members
            running.callback(member.kill)
            member.launch()
        for member in members:
            member.wait()
        yield list(members)


def etcd_store_on(members):
    """The address of a store, whose client tries `members` in that order."""
    return f"etcd+http://{','.join(f'127.0.0.1:{member.port}' for member in members)}/team"


class Consul(Server):
    """A server that keeps its data on disk. `config` adds to its configuration, and `tls_port` is for that."""

    def __init__(self, folder, **config):
        super().__init__(folder)
        self.tls_port = free_port()
        ports = {"http": self.port, "serf_lan": free_port(), "server": free_port(), "dns": -1, "serf_wan": -1}
        self.config = config | {
            "server": True,
            "bootstrap": True,
            "node_name": "test",
            "data_dir": str(folder / "data"),
            "bind_addr": "127.0.0.1",
            "disable_update_check": True,
            "performance": {"raft_multiplier": 1},
            "ports": ports | {"https": self.tls_port if "cert_file" in config else -1},
        }

    def command(self):
        (self.folder / "config.json").write_text(json.dumps(self.config))
        return ["consul", "agent", "-config-file", self.folder / "config.json"]

    def is_ready(self):
        return _answers(f"{self.url}/v1/catalog/nodes?consistent")

    def address(self, name, url):
        return f"consul+{url}/{name}"

    def keys(self, name):
        return [key.removeprefix(f"{name}/") for key in json.loads(_answers(f"{self.url}/v1/kv/{name}/?keys") or "[]")]

    def remove(self, name, key):
        fetch(f"{self.url}/v1/kv/{name}/{key}", method="DELETE")


class Azurite(Server):
    """Microsoft's emulator of Blob Storage. With `tls`, a certificate's two files, it also takes tokens."""

    KEY = _base64("canary-of-an-account-key")

    def __init__(self, folder, tls=None):
        super().__init__(folder)
        self.tls = tls
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.env["AZURITE_ACCOUNTS"] = f"acct:{self.KEY}"

    def command(self):
        main = needs.FETCHED / "azurite/node_modules/azurite/dist/src/blob/main.js"
        if not main.exists():
            needs.leave_out_for_want_of("azurite")
        options = ["--oauth", "basic", "--cert", self.tls[0], "--key", self.tls[1]] if self.tls else []
        return [
            "node",
            main,
            "--blobHost",
            "127.0.0.1",
            "--blobPort",
            str(self.port),
            "--location",
            self.folder,
            "--silent",
            "--disableTelemetry",
            *options,
        ]

    def is_ready(self):
        return True

    def kill(self):
        """It saves what it has only when it is asked to stop."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(PATIENCE)
        super().kill()

    def signature(self):
        """A shared access signature for the whole account."""
        fields = {
            "sp": "rwdlac",
            "ss": "b",
            "srt": "sco",
            "st": "",
            "se": "2099-01-01T00:00:00Z",
            "sip": "",
            "spr": "",
            "sv": "2019-12-12",
        }
        signed = hmac.digest(base64.b64decode(self.KEY), "\n".join(["acct", *fields.values(), ""]).encode(), "sha256")
        return urlencode({name: value for name, value in fields.items() if value} | {"sig": base64.b64encode(signed)})

    def call(self, method, path, query="", body=None):
        url = f"{self.url}/acct/{quote(path)}?{query}&{self.signature()}"
        # The certificate is one that the test has just made.
        handlers = (
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl._create_unverified_context()),
        )
        request = urllib.request.Request(
            url, body, {"x-ms-blob-type": "BlockBlob", "content-type": "application/octet-stream"}, method=method
        )
        with urllib.request.build_opener(*handlers).open(request, timeout=PATIENCE) as reply:
            return reply.read()

    def new_store(self):
        store = super().new_store()
        self.call("PUT", store.name, "restype=container")
        return store

    def address(self, name, url):
        return f"azblob://{name}/prefix?account=acct&endpoint={url}/acct"

    def variables(self, url):
        return {"ARM_ACCESS_KEY": self.KEY}

    def keys(self, name):
        listing = ElementTree.fromstring(self.call("GET", name, "restype=container&comp=list"))
        return [one.text.removeprefix("prefix/") for one in listing.iter("Name")]

    def put(self, name, key, value):
        self.call("PUT", f"{name}/prefix/{key}", body=value)

    def remove(self, name, key):
        self.call("DELETE", f"{name}/prefix/{key}")


class CloudStorage(Server):
    """The stand-in for Google Cloud, which runs in this process."""

    def __init__(self, folder):
        super().__init__(folder)
        self.google = Google()

    def __enter__(self):
        self._door = self._running.enter_context(Proxy("", self.google, self.port))
        return self

    def kill(self):
        self._door.hook = lambda _: None  # For the connections that are open.
        super().kill()

    def new_store(self):
        store = super().new_store()
        self.google.buckets[store.name] = {}
        return store

    def address(self, name, url):
        return f"gs://{name}/prefix"

    def variables(self, url):
        endpoints = {"STORAGE": "storage/v1/", "KMS": "v1/", "IAM_CREDENTIALS": "v1/"}
        return {f"GOOGLE_{name}_CUSTOM_ENDPOINT": f"{url}/{path}" for name, path in endpoints.items()} | {
            "GOOGLE_OAUTH_ACCESS_TOKEN": TOKEN
        }

    def keys(self, name):
        return sorted(
            key.removeprefix("prefix/") for key, generations in self.google.buckets[name].items() if generations[-1]
        )

    def put(self, name, key, value):
        self.google.put(name, f"prefix/{key}", value)

    def remove(self, name, key):
        self.google.buckets[name][f"prefix/{key}"].append(None)

    def written_key(self, request):
        return "/" + dict(parse_qsl(urlsplit(request.path).query))["name"] if request.method == "POST" else ""


def unprivileged(*command):
    """PostgreSQL and PgBouncer refuse root. In a namespace, root has another id and keeps its files."""
    return [*(("unshare", "--user", "--map-user=1000", "--map-group=1000") if os.getuid() == 0 else ()), *command]


class Postgres(Server):
    """Trusts `tfkeep`, and asks any other user for a password. A store is a schema. `primary` makes it a standby."""

    def __init__(self, folder, primary=None):
        super().__init__(folder)
        self.url = f"postgres://tfkeep@127.0.0.1:{self.port}/postgres"
        self.data = folder / "data"
        if primary:
            setup = ["pg_basebackup", "-d", primary.url, "-D", self.data, "-R", "--checkpoint=fast", "--no-sync"]
        else:
            setup = ["initdb", "-D", self.data, "-U", "tfkeep", "--no-sync", "-E", "UTF8", "--locale=C"]
        subprocess.run(unprivileged(*setup), env=self.env, check=True, capture_output=True)
        rules = (
            "all tfkeep 127.0.0.1/32 trust",
            "replication tfkeep 127.0.0.1/32 trust",
            "all all 127.0.0.1/32 scram-sha-256",
        )
        (self.data / "pg_hba.conf").write_text("".join(f"host {rule}\n" for rule in rules))

    def command(self):
        return unprivileged("postgres", "-D", self.data, "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F")

    def kill(self):
        """As a crash. Its children have process groups of their own, and only it can end them."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait(PATIENCE)
        super().kill()

    def is_ready(self):
        return subprocess.run(["pg_isready", "-q", "-d", self.url], env=self.env).returncode == 0

    def sql(self, *statements):
        """Gives the rows, with | between columns."""
        command = ["psql", "-qAt", "-v", "ON_ERROR_STOP=1", self.url]
        done = subprocess.run(command, input=";\n".join(statements), env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def address(self, name, url):
        return f"{url}?schema={name}"

    def keys(self, name):
        if self.sql(f"SELECT to_regclass('\"{name}\".records')") == [""]:
            return []
        return self.sql(
            " UNION ".join(f'SELECT folder || name FROM "{name}".{table}' for table in ("records", "blobs"))
            + " ORDER BY 1"
        )

    def remove(self, name, key):
        self.sql(*(f"DELETE FROM \"{name}\".{table} WHERE folder || name = '{key}'" for table in ("records", "blobs")))


class PgBouncer(Postgres):
    """Lends two connections to `database`, for a transaction at a time."""

    def __init__(self, folder, database):
        Server.__init__(self, folder)
        self.url = f"postgres://tfkeep@127.0.0.1:{self.port}/postgres"
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={database.port} user=tfkeep\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )

    def command(self):
        return unprivileged(needs.program("pgbouncer"), self.folder / "pgbouncer.ini")


# A Proxy can stand before these.
OVER_HTTP = {"dynamodb": Moto, "s3": Minio, "azblob": Azurite, "gs": CloudStorage, "etcd": Etcd, "consul": Consul}
SERVERS = OVER_HTTP | {"postgres": Postgres}
