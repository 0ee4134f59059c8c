"""`landfall dev`, the owner's service behind it, and a browser in front."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

TOKEN = "the tests' token"

expect.set_options(timeout=20_000)


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url, self.answer, self.requests, self.page = f"http://127.0.0.1:{self.server_port}/", (200, "ok"), [], ""
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    class Handler(BaseHTTPRequestHandler):
        def reply(self, status, text):
            self.send_response(status)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(text.encode())

        def do_POST(self):
            self.server.requests.append((dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            self.reply(*self.server.answer)

        def do_GET(self):
            self.reply(200, self.server.page)


class Project:
    def __init__(self, folder, service):
        self.folder, self.service, self.link = folder, service, None
        sources = "".join(f'sources.{name}.provider = "{name}"\n' for name in ["cleff", "github", "hubspot", "xero"])
        app = f'type = "http", url = "{service.url}url-token", allow_private = true, retry = ["1s"]'
        (folder / "landfall.toml").write_text(f"{sources}destinations.app = {{ {app} }}\n")

    def run(self, *arguments, status=0, stdin=""):
        command = ["landfall", *arguments]
        done = subprocess.run(command, cwd=self.folder, input=stdin, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout

    def send(self, body):
        (self.folder / "body").write_bytes(body.encode())
        self.run("send", "cleff", "--body", "body", "--json")

    @contextmanager
    def serving(self, command, *options, host="127.0.0.1", token=TOKEN):
        """Runs `dev` or `console`, and gives its URL on loopback. `link` is then the one that it printed."""
        arguments = ["landfall", command, "--listen", f"{host}:0", "--json", *options]
        variables = os.environ | {"LANDFALL_CONSOLE_TOKEN": token}
        with subprocess.Popen(arguments, cwd=self.folder, env=variables, stdout=subprocess.PIPE, text=True) as process:
            try:
                started = json.loads(process.stdout.readline())
                url, self.link = started["url"], started["console"]
                threading.Thread(target=process.stdout.read, daemon=True).start()
                yield url.replace(host, "127.0.0.1").rstrip("/")
            finally:
                process.kill()


@pytest.fixture
def project(tmp_path):
    with Service() as service:
        yield Project(tmp_path, service)
        service.shutdown()


@pytest.fixture
def url(project, page):
    """That of `dev`, with the browser logged in."""
    with project.serving("dev") as url:
        page.goto(project.link)
        yield url


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "install chromium"
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the content security policy, or a request that leaves."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))

    def note_if_it_leaves(request):
        # The issuer's own pages ask for a stylesheet, which the browser cannot resolve.
        if not request.url.startswith("http://127.0.0.1:") and "/oauth2/" not in request.frame.url:
            faults.append(request.url)

    page.on("request", note_if_it_leaves)
    yield page
    context.close()
    assert not faults
