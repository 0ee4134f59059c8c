"""OpenTofu on the emulator, with a project's module inside an owner's own configuration."""

import json
import os
import re
import shutil
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import boto3
import pytest
from deployment import Stack
from processes import ROOT, attempt, run


@contextmanager
def proxy_to(address):
    """The provider reads a bucket's tags at <account>.<endpoint>, which does not resolve. Through this it need not."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body, url = self.rfile.read(int(self.headers.get("content-length", 0))), urlsplit(self.path)
            with closing(HTTPConnection(*address, timeout=60)) as connection:
                connection.request(self.command, self.path.partition(url.netloc)[2], body, dict(self.headers))
                answer = connection.getresponse()
                text = answer.read()
            self.send_response(answer.status)
            self.send_header("content-length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        do_GET = do_POST = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def clear_made_up_statistics():
    """The emulator gives a percentile's alarm the statistic Average as well. On AWS an alarm has one or the other."""
    cloudwatch = boto3.client("cloudwatch")
    settable = cloudwatch.meta.service_model.operation_model("PutMetricAlarm").input_shape.members
    for alarm in cloudwatch.describe_alarms()["MetricAlarms"]:
        if alarm.get("ExtendedStatistic"):
            cloudwatch.put_metric_alarm(**{key: it for key, it in alarm.items() if key in settable} | {"Statistic": ""})


class Tofu:
    """`own` has further blocks of the owner's, and `arguments` are the module's."""

    def __init__(self, address, project, own=None, **arguments):
        if not shutil.which("tofu"):
            pytest.skip("it needs micromamba, to install OpenTofu and its AWS provider")
        self.address, self.folder = address, project / "infrastructure"
        self.folder.mkdir()
        configuration = {
            "terraform": {"required_providers": {"aws": {"source": "hashicorp/aws"}}},
            "provider": {"aws": {"s3_use_path_style": True, "max_retries": 3}},
            "module": {"inbox": {"source": "../terraform"} | arguments},
            "output": {"inbox": {"value": "${module.inbox}"}},
        }
        (self.folder / "main.tf.json").write_text(json.dumps(configuration | (own or {})))
        run("tofu", "init", f"-plugin-dir={os.environ['TOFU_PLUGINS']}", cwd=self.folder)

    def attempt(self, *arguments):
        with proxy_to(self.address) as proxy:
            return attempt("tofu", *arguments, "-no-color", cwd=self.folder, variables={"HTTP_PROXY": proxy})

    def run(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, re.sub(".*Refreshing state.*\n", "", done.stdout) + done.stderr
        return done.stdout

    def apply(self):
        self.log = self.run("apply", "-auto-approve")
        clear_made_up_statistics()
        return json.loads(self.run("output", "-json"))["inbox"]["value"]

    def check_plan_is_empty(self):
        self.run("plan", "-detailed-exitcode")


class TerraformStack(Stack):
    """The shipped configuration, from the module."""

    def deploy(self, _template):
        shutil.copy(ROOT / "landfall.toml", self.project)
        run("landfall", "template", "--terraform", cwd=self.project)
        tofu = Tofu(self.address, self.project, environment="emulator")
        assert tofu.apply()["stack"] == self.name
        tofu.check_plan_is_empty()
        self.read_manifest()
        self.suit_the_emulator()
