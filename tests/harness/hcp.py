"""A stand-in for HCP Terraform's API on loopback, to import from. It follows HCP's docs, and not tfkeep's server.

Where the docs are silent, it follows go-tfe, HashiCorp's client. The builders are in hcp_resources.py.
"""

import json
import math
import re
import secrets
import threading
import time
from http import HTTPStatus
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from harness.hcp_resources import Organization
from harness.proxy import Proxy, Reply

API = "/api/v2"
REGISTRY = "/api/registry/v1/modules"
OBJECTS = "/v1/object"

# How a list is paged: always, only if a page is asked for, never, or with `links` and no `meta`.
ALWAYS, IF_ASKED, NEVER, LINKS_ONLY = range(4)

_INCLUDES = {
    "organizations": "entitlement_set",
    "projects": "effective_tag_bindings",
    "teams": "users organization-memberships",
    "organization-memberships": "user teams",
    "agent-pools": "workspaces",
    "workspaces": """current_configuration_version current_configuration_version.ingress_attributes current_run
        current_run.configuration_version current_run.configuration_version.ingress_attributes current_run.plan
        locked_by organization outputs project readme effective_tag_bindings current-state-version""",
    "state-versions": "created_by run run.created_by run.configuration_version outputs",
    "varsets": "vars workspaces projects",
    "run-triggers": "workspace sourceable",
    "policy-sets": "current_version newest_version policies projects workspaces workspace-exclusions",
    "policies": "policy_sets",
    "tasks": "workspace_tasks workspace_tasks.workspace",
    "oauth-clients": "oauth_tokens projects",
}

# The attribute that each filter of an organization's lists compares.
_FILTERS = {
    "filter[names]": "name",
    "filter[status]": "status",
    "filter[kind]": "kind",
    "filter[provider]": "provider",
    "filter[registry_name]": "registry-name",
}


class _Refusal(Exception):
    def __init__(self, status, detail=None, title=None):
        error = {"status": str(status), "title": title or HTTPStatus(status).phrase.lower()}
        self.reply = _document({"errors": [error | ({"detail": detail} if detail else {})]}, status)


def _document(value, status=200, kind="application/vnd.api+json"):
    return Reply(status, json.dumps(value).encode(), {"content-type": kind})


def _first(records):
    for record in records:
        return record
    raise _Refusal(404)


def _permit(workspace, action):
    if workspace.hidden or not workspace["permissions"][f"can-{action}"]:
        raise _Refusal(404)
    return workspace


def _visible(related):
    return [record for record in (related if isinstance(related, list) else [related]) if record and not record.hidden]


class _Call:
    def __init__(self, request):
        url = urlsplit(request.path)
        self.path, self.query, self.body = unquote(url.path), dict(parse_qsl(url.query)), request.body


class Hcp(Organization):
    """Serves one organization at `url` for the length of a block, to whoever sends `token`.

    States and modules come from an object store at `store_url`. `leaked_tokens` lists each Authorization header that it
    was sent. `requests` lists what arrived at either server.

    `before(method, path)` sees each request first, at either server, and may change records or wait. The path includes
    the query, decoded. It gives None to let the request through, or (status, body) or (status, body, headers).

    `throttled` counts the answers of 429. `impatient` counts the requests that came after one, and before its reset.

    To deny the token something, hide a record, clear one of a workspace's `permissions` (can-lock, can-read-variable,
    can-read-state-versions), or add a type such as "teams" to `unentitled`. Each gives 404.
    """

    def __init__(self, organization="acme", most_per_page=100, requests_per_second=None):
        super().__init__(organization)
        self.token = f"{secrets.token_hex(7)}.atlasv1.{secrets.token_hex(32)}"
        self.most_per_page = most_per_page
        self.requests_per_second = requests_per_second
        self.before = lambda method, path: None
        self.unentitled = set()
        self.leaked_tokens = []
        self.throttled = self.impatient = 0
        self._window_end = self._told_to_wait_until = self._in_window = 0
        self._objects = {}
        self._mutex = threading.Lock()
        self._api, self._store = Proxy("", self._answer), Proxy("", self._answer_as_store)
        self.url, self.store_url = self._api.url, self._store.url
        self.requests = self._store.requests = self._api.requests

    def __enter__(self):
        self._api.__enter__()
        self._store.__enter__()
        return self

    def __exit__(self, *_):
        self._api.__exit__()
        self._store.__exit__()

    def _fault(self, request):
        fault = self.before(request.method, unquote(request.path))
        if fault is None:
            return None
        status, body, *headers = fault
        if isinstance(body, bytes | str):
            return Reply(status, body.encode() if isinstance(body, str) else body, dict(*headers))
        reply = _document(body, status)
        reply.headers.update(*headers)
        return reply

    def _answer_as_store(self, request):
        if "authorization" in request.headers:
            self.leaked_tokens.append(request.headers["authorization"])
        if fault := self._fault(request):
            return fault
        content = self._objects.get(urlsplit(request.path).path) if request.method == "GET" else None
        return Reply(404) if content is None else Reply(200, content, {"content-type": "application/octet-stream"})

    def _offer(self, content):
        """A URL of the object store, which is its own secret."""
        path = f"{OBJECTS}/{secrets.token_urlsafe(32)}"
        self._objects[path] = content
        return self.store_url + path

    def _answer(self, request):
        if fault := self._fault(request):
            return fault
        with self._mutex:
            is_allowed, headers = self._admit()
            try:
                reply = self._route(request) if is_allowed else self._too_many()
            except _Refusal as refusal:
                reply = refusal.reply
        reply.headers |= headers | {"tfp-api-version": "2.6", "tfp-appname": "HCP Terraform"}
        return reply

    def _admit(self):
        """Counts a request against a window of one second. The reset is in seconds from now, with a fraction."""
        now, limit = time.monotonic(), self.requests_per_second
        self.impatient += now < self._told_to_wait_until
        if now >= self._window_end:
            self._window_end, self._in_window = now + 1, 0
        self._in_window += 1
        return limit is None or self._in_window <= limit, {
            "x-ratelimit-limit": limit or 30,
            "x-ratelimit-remaining": max(0, limit - self._in_window) if limit else 29,
            "x-ratelimit-reset": math.ceil((self._window_end - now) * 1000) / 1000,
        }

    def _too_many(self):
        self.throttled += 1
        self._told_to_wait_until = self._window_end
        # This is the one error whose status the docs give as a number.
        error = {"detail": "You have exceeded the API's rate limit.", "status": 429, "title": "Too many requests"}
        return _document({"errors": [error]}, 429)

    def _route(self, request):
        call = _Call(request)
        if call.path == "/.well-known/terraform.json":
            services = dict.fromkeys(("tfe.v2", "tfe.v2.1", "tfe.v2.2"), f"{API}/") | {"modules.v1": f"{REGISTRY}/"}
            return _document(services, kind="application/json")
        if call.path == f"{API}/ping":
            return Reply(204)
        if request.headers.get("authorization") != f"Bearer {self.token}":
            raise _Refusal(401)
        for method, pattern, function in self._ROUTES:
            pattern = pattern.replace("ORG", re.escape(self.name)).replace("*", "([^/]+)")
            if method == request.method and (match := re.fullmatch(pattern, call.path)):
                return function(self, call, *match.groups())
        raise _Refusal(404)

    def _find(self, type, id):
        return _first(record for record in self.all(type) if record.id == id)

    def _resource(self, record, shows_email, included):
        attributes = {name: record[name] for name in list(record.attributes)}
        relationships = {}
        links = {}
        for name in list(record.related):
            related = record.follow(name)
            found = [{"id": other.id, "type": other.type} for other in _visible(related)]
            if isinstance(related, list):
                relationships[name] = {"data": found}
            else:  # What the token may not see is still named.
                relationships[name] = {"data": related and {"id": related.id, "type": related.type}}
            if name.endswith("tag-bindings"):
                link = {"links": {"related": f"{API}/{record.type}/{record.id}/{name}"}}
                relationships[name] = link | (relationships[name] if name in included else {})
        if record.link:
            links["self"] = f"{API}/" + record.link.format_map(
                attributes | {"id": record.id, "organization": self.name}
            )
        if record.type == "users" and not shows_email:
            del attributes["email"]
        if record.type == "vars" and record["sensitive"]:
            attributes["value"] = None
        if record.type == "notification-configurations":
            attributes["token"] = None
        if record.type == "effective-tag-bindings" and record.inherited_from:
            links["inherited-from"] = f"{API}/projects/{record.inherited_from.id}"
        if record.type == "workspaces":
            consumers = f"{API}/workspaces/{record.id}/relationships/remote-state-consumers"
            relationships["remote-state-consumers"] = {"links": {"related": consumers}}
        if record.type == "state-versions":
            was_uploaded = record["status"] not in ("pending", "discarded")
            download = f"{self.url}/api/state-versions/{record.id}/hosted_state"
            attributes.setdefault("hosted-state-download-url", download if was_uploaded else None)
        optional = {name: value for name, value in (("relationships", relationships), ("links", links)) if value}
        return {"id": record.id, "type": record.type, "attributes": attributes} | optional

    def _compound(self, call, type, records, shows_email=False):
        """A document of the records, with those that `include` asks for."""
        if type in self.unentitled:
            raise _Refusal(404)
        paths = [path for path in call.query.get("include", "").split(",") if path]
        if not set(paths) <= set(_INCLUDES.get(type, "").split()):
            raise _Refusal(400, "Invalid include parameter", "Invalid include parameter")
        paths = [path.replace("_", "-") for path in paths]
        included = {}
        for path in paths:
            reached = records
            for name in path.split("."):
                reached = [other for record in reached for other in _visible(record.follow(name))]
                included |= {other.id: other for other in reached}
        shows_email = shows_email or type == "organization-memberships"
        document = {"data": [self._resource(record, shows_email, paths) for record in records]}
        if included:
            document["included"] = [self._resource(record, shows_email, ()) for record in included.values()]
        return document

    def _one(self, call, record, shows_email=False):
        document = self._compound(call, record.type, [record], shows_email)
        return _document(document | {"data": document["data"][0]})

    def _many(self, call, type, records, paging=ALWAYS):
        if paging == NEVER or (paging == IF_ASKED and not call.query.keys() & {"page[number]", "page[size]"}):
            return _document(self._compound(call, type, records))
        asked = call.query.get("page[number]", "1"), call.query.get("page[size]", "20")
        if not all(text.isdecimal() and int(text) for text in asked):
            raise _Refusal(400, "Invalid page parameter")
        number, size = int(asked[0]), min(int(asked[1]), self.most_per_page, 100)
        last = max(1, math.ceil(len(records) / size))
        previous, following = number - 1 or None, number + 1 if number < last else None
        document = self._compound(call, type, records[(number - 1) * size : number * size])
        pages = {"self": number, "first": 1, "prev": previous, "next": following, "last": last}
        document["links"] = {
            name: page and f"{self.url}{call.path}?{urlencode(call.query | {'page[number]': page, 'page[size]': size})}"
            for name, page in pages.items()
        }
        if paging != LINKS_ONLY:
            place = {"current-page": number, "page-size": size, "prev-page": previous, "next-page": following}
            document["meta"] = {"pagination": place | {"total-pages": last, "total-count": len(records)}}
        return _document(document)

    def _account(self, call):
        document = json.loads(self._one(call, self.account, shows_email=True).body)
        document["data"]["attributes"] |= {"is-site-admin": False, "is-sso-login": False, "unconfirmed-email": None}
        itself = {"data": {"id": self.account.id, "type": "users"}}
        document["data"]["relationships"] = {"authenticated-resource": itself}
        return _document(document)

    def _show(self, call, type, id):
        record = self._find(type, id)
        if type == "state-versions":
            _permit(record.follow("workspace"), "read-state-versions")
        return self._one(call, record)

    def _list(self, call, type):
        records = self.all(type)
        for parameter, text in call.query.items():
            if name := _FILTERS.get(parameter):
                wanted = text.lower().split(",")
                records = [r for r in records if name not in r.attributes or r[name].lower() in wanted]
            elif parameter in ("q", "search[name]"):
                records = [r for r in records if text.lower() in (r.attributes.get("name") or "").lower()]
            elif parameter == "filter[project][id]" and type == "workspaces":
                records = [r for r in records if r.follow("project").id == text]
            elif parameter == "sort" and text in ("name", "-name"):
                records = sorted(records, key=lambda r: r.attributes.get("name") or "", reverse=text == "-name")
        return self._many(call, type, records, IF_ASKED if type in ("ssh-keys", "oauth-clients") else ALWAYS)

    def _named(self, name):
        return _first(workspace for workspace in self.all("workspaces") if workspace["name"] == name)

    def _workspace(self, call, name):
        return self._one(call, self._named(name))

    def _tags(self, call, type, id, relation):
        return self._many(call, relation, self._find(type, id).follow(relation), NEVER)

    def _team_access(self, call, noun):
        target = self._find(f"{noun}s", call.query.get(f"filter[{noun}][id]"))
        records = [access for access in self.all(f"team-{noun}s", **{noun: target}) if not access.follow("team").hidden]
        return self._many(call, f"team-{noun}s", records, IF_ASKED if noun == "workspace" else ALWAYS)

    def _consumers(self, call, id):
        workspace = self._find("workspaces", id)
        others = [other for other in self.all("workspaces") if other is not workspace]
        allowed = [other for other in others if workspace["global-remote-state"] or other in workspace.consumers]
        return self._many(call, "workspaces", allowed)

    def _variables(self, call, id):
        return self._many(call, "vars", _permit(self._find("workspaces", id), "read-variable").follow("vars"), NEVER)

    def _set_variables(self, call, id):
        return self._many(call, "vars", self._find("varsets", id).follow("vars"), LINKS_ONLY)

    def _lock(self, call, id):
        workspace = _permit(self._find("workspaces", id), "lock")
        try:  # The docs send a bare object, and go-tfe sends a JSON:API document.
            body = json.loads(call.body or b"{}")
            reason = (body["data"].get("attributes", {}) if "data" in body else body).get("reason")
        except ValueError, AttributeError, TypeError:
            raise _Refusal(400, "The body is not a JSON object") from None
        if workspace["locked"]:
            raise _Refusal(409, "Unable to lock workspace. The workspace is already locked.")
        self.lock(workspace, self.account, reason or "")
        return self._one(call, workspace)

    def _states(self, call):
        if call.query.get("filter[organization][name]") != self.name:
            raise _Refusal(404)
        workspace = _permit(self._named(call.query.get("filter[workspace][name]")), "read-state-versions")
        status = call.query.get("filter[status]")
        return self._many(call, "state-versions", [s for s in self.states(workspace) if status in (None, s["status"])])

    def _current_state(self, call, id):
        workspace = _permit(self._find("workspaces", id), "read-state-versions")
        return self._one(call, _first(_visible(workspace.follow("current-state-version"))))

    def _download_state(self, _, id):
        state = self._find("state-versions", id)
        _permit(state.follow("workspace"), "read-state-versions")
        if state["status"] != "finalized":
            raise _Refusal(404)
        return Reply(302, headers={"location": self._offer(state.content)})

    def _triggers(self, call, id):
        workspace = self._find("workspaces", id)
        end = {"inbound": "workspace", "outbound": "sourceable"}.get(call.query.get("filter[run-trigger][type]"))
        if not end:
            raise _Refusal(400, "filter[run-trigger][type] must be inbound or outbound")
        return self._many(call, "run-triggers", self.all("run-triggers", **{end: workspace}))

    def _notifications(self, call, id):
        type = "notification-configurations"
        return self._many(call, type, self.all(type, subscribable=self._find("workspaces", id)), IF_ASKED)

    def _published(self, name, provider):
        """The archives of a private module, by version. The registry knows only the versions that it took in."""
        module = _first(
            module
            for module in self.all("registry-modules")
            if (module["registry-name"], module["name"], module["provider"]) == ("private", name, provider)
        )
        versions = (entry["version"] for entry in module["version-statuses"] if entry["status"] == "ok")
        return {version: module.archives[version] for version in versions}

    def _module_versions(self, _, name, provider):
        versions = [
            {"version": version, "submodules": [], "root": {"dependencies": [], "providers": []}}
            for version in self._published(name, provider)
        ]
        modules = [{"source": f"{self.name}/{name}/{provider}", "versions": versions}]
        return _document({"modules": modules}, kind="application/json")

    def _download_module(self, _, name, provider, version):
        archive = self._published(name, provider).get(version)
        if archive is None:
            raise _Refusal(404)
        return Reply(204, headers={"x-terraform-get": f"{self._offer(archive)}?archive=tar.gz"})

    _LISTS = (
        "projects|teams|organization-memberships|agent-pools|workspaces|varsets|registry-modules|registry-providers"
        "|policy-sets|policies|tasks|ssh-keys|oauth-clients"
    )
    _ROUTES = (
        ("GET", f"{API}/account/details", _account),
        ("GET", f"{API}/(organizations|projects|teams|users|agent-pools|workspaces|state-versions|varsets)/*", _show),
        ("GET", f"{API}/organizations/ORG/({_LISTS})", _list),
        ("GET", f"{API}/organizations/ORG/workspaces/*", _workspace),
        ("GET", f"{API}/(projects|workspaces)/*/(tag-bindings|effective-tag-bindings)", _tags),
        ("GET", f"{API}/team-(workspace|project)s", _team_access),
        ("GET", f"{API}/workspaces/*/relationships/remote-state-consumers", _consumers),
        ("GET", f"{API}/workspaces/*/vars", _variables),
        ("GET", f"{API}/workspaces/*/current-state-version", _current_state),
        ("GET", f"{API}/workspaces/*/run-triggers", _triggers),
        ("GET", f"{API}/workspaces/*/notification-configurations", _notifications),
        ("POST", f"{API}/workspaces/*/actions/lock", _lock),
        ("GET", f"{API}/varsets/*/relationships/vars", _set_variables),
        ("GET", f"{API}/state-versions", _states),
        ("GET", "/api/state-versions/*/hosted_state", _download_state),
        ("GET", f"{REGISTRY}/ORG/*/*/versions", _module_versions),
        ("GET", f"{REGISTRY}/ORG/*/*/*/download", _download_module),
    )
