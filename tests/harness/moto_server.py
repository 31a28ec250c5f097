"""Usage: moto_server.py PORT. Runs moto on loopback, and answers a request that an SDK repeats as it did the first.

On a busy machine the AWS provider now and then fails to read a reply, and sends its request again. moto would then
refuse to create what already exists, and the apply would fail.
"""

import os
import sys

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple
from werkzeug.wrappers import Response


def remembering(application):
    replies = {}

    def answer(environ, start_response):
        call = environ.get("HTTP_AMZ_SDK_INVOCATION_ID")  # It is the same in every attempt.
        if not call or environ["REQUEST_METHOD"] != "POST":
            return application(environ, start_response)
        reply = replies.get(call) or Response.from_app(application, environ, buffered=True)
        if reply.status_code < 300:
            replies[call] = reply
        return reply(environ, start_response)

    return answer


if __name__ == "__main__":
    os.environ["MOTO_PORT"] = sys.argv[1]
    run_simple(
        "127.0.0.1", int(sys.argv[1]), remembering(DomainDispatcherApplication(create_backend_app)), threaded=True
    )
