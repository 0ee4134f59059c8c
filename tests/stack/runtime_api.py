"""Runs a function's binary with no container, by playing Lambda's Runtime API."""

import json
import os
import queue
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def function(command, variables):
    """Starts it. It gives a callable that invokes it with the event in a file, and has its `process`."""
    events, answers = queue.Queue(), queue.Queue()

    class RuntimeApi(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self, status, body=b""):
            self.send_response(status)
            self.send_header("lambda-runtime-aws-request-id", "1")
            self.send_header("lambda-runtime-deadline-ms", "9999999999999")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer(200, events.get())

        def do_POST(self):
            answers.put(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.answer(202)

    def invoke(path):
        events.put(path.read_bytes())
        return answers.get(timeout=120)

    server = ThreadingHTTPServer(("127.0.0.1", 0), RuntimeApi)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    own = {"RUNTIME_API": f"127.0.0.1:{server.server_port}", "FUNCTION_NAME": "f", "FUNCTION_MEMORY_SIZE": "256"}
    variables = variables | {f"AWS_LAMBDA_{name}": value for name, value in (own | {"FUNCTION_VERSION": "1"}).items()}
    with subprocess.Popen(command, env=os.environ | variables, cwd="/") as invoke.process:
        try:
            yield invoke
        finally:
            invoke.process.kill()
            server.shutdown()
