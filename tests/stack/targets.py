"""What an owner has outside the stack for its destinations: functions, a table, a topic, a bucket and a token server."""

import io
import json
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import boto3
from processes import ROOT, run

LEDGERS = ROOT / "examples/ledger"
BUCKET = "owners-archive"


def create_function(name, runtime, file, code):
    """Its role may do nothing, so whatever is written is Landfall's doing."""
    trust = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    role = boto3.client("iam").create_role(RoleName=name, AssumeRolePolicyDocument=policy)["Role"]["Arn"]
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr(file, code)
    settings = {"Runtime": runtime, "Handler": f"{file.partition('.')[0]}.handler", "Role": role, "Timeout": 15}
    created = boto3.client("lambda").create_function(
        FunctionName=name, Code={"ZipFile": archive.getvalue()}, **settings
    )
    return created["FunctionArn"]


def create_ledgers(build):
    """Both examples, as their README has them deployed."""
    packages = os.environ["NODE_PACKAGES"]
    options = ["--project", LEDGERS / "typescript", "--typeRoots", f"{packages}/@types", "--outDir", build]
    run("node", f"{packages}/typescript/bin/tsc", *options)
    create_function("payments-ledger", "nodejs22.x", "ledger.js", (build / "ledger.js").read_text())
    create_function("payouts-ledger", "python3.13", "ledger.py", (LEDGERS / "python/ledger.py").read_text())
    keys = {"account": "HASH", "entry": "RANGE"}
    boto3.client("dynamodb").create_table(
        TableName="ledger",
        KeySchema=[{"AttributeName": name, "KeyType": kind} for name, kind in keys.items()],
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in keys],
        BillingMode="PAY_PER_REQUEST",
    )


def create_guarded_url():
    """The ARN of a function whose URL takes only signed requests, and the emulator's way to that URL on loopback."""
    code = 'def handler(event, context):\n    return {"statusCode": 200, "body": "let in"}\n'
    arn = create_function("guarded", "python3.13", "guarded.py", code)
    url = boto3.client("lambda").create_function_url_config(FunctionName="guarded", AuthType="AWS_IAM")["FunctionUrl"]
    return arn, f"{os.environ['AWS_ENDPOINT_URL']}/_aws/lambda-url/{urlsplit(url).hostname.partition('.')[0]}/"


def create_topic():
    """Its ARN, and the URL of a queue that has subscribed to it."""
    sns, sqs = boto3.client("sns"), boto3.client("sqs")
    topic, url = sns.create_topic(Name="hooks")["TopicArn"], sqs.create_queue(QueueName="from-topic")["QueueUrl"]
    queue = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    allow = {"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}, "Action": "sqs:SendMessage"}
    policy = {"Version": "2012-10-17", "Statement": [allow | {"Resource": queue}]}
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps(policy)})
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue)
    return topic, url


class TokenServer(ThreadingHTTPServer):
    """Gives a new token for each request, and keeps that request's Authorization and form."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}/token", []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
            self.server.requests.append((self.headers["authorization"], form))
            token = f"access-token-{len(self.server.requests)}"
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token, "token_type": "Bearer", "expires_in": 3600}).encode())
