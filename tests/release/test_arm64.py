"""The release's arm64 functions, as `sam build` lays them out, under qemu."""

import json
import subprocess

import steps
from processes import run
from runtime_api import function

QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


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
            with function([*QEMU, built / "SourceCleffFunction/bootstrap"], variables) as ingest:
                answers = [json.loads(ingest(project / "events/cleff.json")["body"]) for _ in range(2)]
            with function([*QEMU, built / "ProcessorFunction/bootstrap"], variables) as processor:
                assert processor(project / "events/sqs.json") == {"batchItemFailures": []}
        finally:
            store.terminate()

    assert [answer["status"] for answer in answers] == ["accepted", "duplicate"]
    assert len(receiver.requests[answers[0]["id"]]) == 1
    assert json.loads(run("landfall", "events", "list", "--json", cwd=project))["state"] == "delivered"
