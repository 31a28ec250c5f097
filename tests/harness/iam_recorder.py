"""A proxy before moto that checks each request against the policies of the role that signed it."""

import collections
import contextlib
import json
import threading

from harness.iam_calls import calls_of, calls_shown_by, signer_of
from harness.iam_policies import listed, statements_for
from harness.proxy import Proxy, Reply


def _access_denied(request):
    if "x-amz-target" in request.headers:
        return Reply(400, json.dumps({"__type": "AccessDeniedException", "message": "not authorized"}).encode())
    return Reply(403, b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")


class Recorder(Proxy):
    """Its block fails at the end if AWS would have refused a call, or if a request was not understood.

    Such a request still goes through, so that one run shows every gap and nothing waits for what cannot come.
    `calls` has what each role has asked for, by the role's name. A test's own `hook` ends by calling `check`.
    """

    def __init__(self, account):
        super().__init__(account.address, self.check)
        self.account = account
        self.calls = collections.defaultdict(set)
        self._faults = set()
        self._refused = None
        # moto tests a condition and writes in two steps, so it gets one request at a time.
        self._turn = threading.Lock()

    def __exit__(self, *failure):
        super().__exit__(*failure)
        self.assert_all_allowed()

    def assert_all_allowed(self):
        """Reports each fault once."""
        with self._turn:
            faults, self._faults = self._faults, set()
        assert not faults, "\n".join(["The policies do not cover these calls:", *sorted(faults)])

    @contextlib.contextmanager
    def refusing(self):
        """In this block a refusal is answered as AWS would answer it, and is no fault. Gives the refused calls."""
        self._refused = set()
        try:
            yield self._refused
        finally:
            self._refused = None

    def check(self, request):
        with self._turn:
            if not self._admits(request, lambda: calls_of(request, self.account)):
                return _access_denied(request)
            reply = request.forward()
            is_admitted = self._admits(request, lambda: calls_shown_by(reply, request, self.account))
            return reply if is_admitted else _access_denied(request)

    def _admits(self, request, needed):
        try:
            role = self.account.role_with_key(signer_of(request)[0])
            calls = needed()
            refusals = {call: reason for call in calls if (reason := self.account.refusal(role, call))}
        except Exception as error:  # In this thread it would fail no test.
            self._faults.add(f"cannot judge a request: {error!r}")
            return True
        self.calls[role].update(calls)
        if self._refused is None:
            self._faults.update(f"{role}: {call}: {reason}" for call, reason in refusals.items())
            return True
        self._refused.update(refusals)
        return not refusals

    def actions_of(self, role):
        with self._turn:
            return {call.action for call in self.calls[role]}

    def unused_by(self, *roles):
        """What these roles' policies allow and none of them has asked for, as (Sid, action)."""
        granted, used = set(), set()
        with self._turn:
            for name in roles:
                role = self.account.role(name)
                granted |= {(each["Sid"], action) for each in role.statements for action in listed(each["Action"])}
                used |= {(each["Sid"], call.action) for call in self.calls[name] for each in statements_for(role, call)}
        return granted - used
