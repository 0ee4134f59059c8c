"""Stands in for Lambda at the destination's `local_url`, for `landfall dev`."""

import json
import logging
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ledger import handler

log = logging.getLogger(__name__)


class Invocation(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            status, result = 200, handler(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        except Exception as error:
            log.exception("the function failed")
            status, result = 500, {"errorType": type(error).__name__, "errorMessage": str(error)}
        answer = json.dumps(result).encode()
        self.send_response_only(status)
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


if __name__ == "__main__":
    # What `landfall send` makes is marked as a test.
    os.environ.setdefault("ACCEPT_TESTS", "1")
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "3000"))), Invocation)
    print(f"listening on http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
