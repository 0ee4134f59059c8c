"""The release's arm64 functions, as `sam build` lays them out, under qemu."""

import json
import os
import queue
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import steps
from processes import run


@contextmanager
def function(binary, variables):
    """Plays Lambda's Runtime API for `binary`. It gives a function that invokes it."""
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
    command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", binary]
    with subprocess.Popen(command, env=os.environ | variables, cwd="/") as process:
        try:
            yield invoke
        finally:
            process.kill()
            server.shutdown()


def test_ingest_and_the_processor_take_an_event_to_its_destination(installed, receiver, tmp_path):
    project = steps.init(tmp_path)
    config, built = project / "landfall.toml", project / ".aws-sam/build"
    config.write_text(config.read_text().replace('"x86_64"', '"arm64"'))
    run("landfall", "template", cwd=project)
    run("sam", "build", cwd=project)

    command = ["landfall", "store", "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as store:
        try:
            text = (project / json.loads(store.stdout.readline())["env_vars"]).read_text()
            variables = json.loads(text.replace("host.docker.internal", "127.0.0.1"))["Parameters"] | {
                "AWS_REGION": "us-east-1",
                "LANDFALL_SOURCE": "cleff",
                "LANDFALL_BUCKET": "bodies",
                "LANDFALL_QUEUE_URL": "queue",
                "LANDFALL_SIGNING_SECRET_APP": "whsec_c2lnbmluZw==",
            }
            with function(built / "SourceCleffFunction/bootstrap", variables) as ingest:
                answers = [json.loads(ingest(project / "events/cleff.json")["body"]) for _ in range(2)]
            with function(built / "ProcessorFunction/bootstrap", variables) as processor:
                assert processor(project / "events/sqs.json") == {"batchItemFailures": []}
        finally:
            store.terminate()

    assert [answer["status"] for answer in answers] == ["accepted", "duplicate"]
    assert len(receiver.requests[answers[0]["id"]]) == 1
    assert json.loads(run("landfall", "events", "list", "--json", cwd=project))["state"] == "delivered"
