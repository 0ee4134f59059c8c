"""A stack of the first release, with events in flight, upgraded as a clone and as a project with no Rust."""

import os
import shutil

import boto3
import owner
import pytest
import senders
from deployment import RECEIVER, Deployed, emulator
from processes import ROOT, refusal, run, wait_for

FIRST, NAME = "80f1a4b", "landfall"
CONFIG = f"""
[sources.cleff]
provider = "cleff"

[destinations.app]
type = "http"
url = "http://127.0.0.1:{RECEIVER[1]}/"
allow_private = true
retry = ["45s"]
"""
OWN_DESTINATION = '[destinations.count]\ntype = "handler"\nhandler = "count"\n'
OWN_HANDLER = """
struct Count;

#[async_trait::async_trait]
impl Handler for Count {
    async fn handle(&self, incoming: &Incoming<'_>) -> anyhow::Result<Vec<aws_sdk_dynamodb::types::TransactWriteItem>> {
        use aws_sdk_dynamodb::types::{AttributeValue::{N, S}, TransactWriteItem, Update};
        let add = Update::builder().table_name(incoming.table).key("pk", S("app#count".into())).key("sk", S("all".into()));
        let add = add.update_expression("ADD events :one").expression_attribute_values(":one", N("1".into()));
        Ok(vec![TransactWriteItem::builder().update(add.build()?).build()])
    }
}
"""


def check_out(clone, commit, has_handler):
    """Moves the clone to `commit`, and keeps what is its owner's."""
    own = {name: (clone / name).read_text() for name in ["landfall.toml", "template.yaml", "samconfig.toml"]}
    run("git", "checkout", "--force", commit, cwd=clone)
    for name, text in own.items():
        (clone / name).write_text(text)
    if has_handler:
        path, start = clone / "shared/handlers/src/lib.rs", "let mut handlers = Handlers::new();"
        assert start in path.read_text()
        path.write_text(
            path.read_text().replace(start, f'{start} handlers.insert("count", Arc::new(Count));') + OWN_HANDLER
        )


def install(clone, folder):
    """What `cargo install --path cli` does, more quickly."""
    run("cargo", "build", "--workspace", "--bin", "landfall", cwd=clone)
    return shutil.copy(f"{os.environ['CARGO_TARGET_DIR']}/debug/landfall", folder / "own-landfall")


def let_the_processor_read(enabled):
    functions = boto3.client("lambda")
    for mapping in functions.list_event_source_mappings()["EventSourceMappings"]:
        functions.update_event_source_mapping(UUID=mapping["UUID"], Enabled=enabled)


def put_events_in_flight(stack, receiver, mark):
    """The ids of one that was delivered, one that failed once, and two that no processor has seen."""
    done, retrying, queued, large = ids = [f"{mark}_{state}" for state in ["done", "retrying", "queued", "large"]]
    receiver.scripts[retrying] = [500]
    for event_id in [done, retrying]:
        wait_for("the secret", lambda event_id=event_id: stack.post("cleff", event_id)[0] == 200)
        wait_for("its attempt", lambda event_id=event_id: receiver.requests[event_id])
    let_the_processor_read(False)
    assert stack.post("cleff", queued) == (200, "accepted")
    assert stack.post("cleff", large, senders.body(large, memo=os.urandom(200_000).hex())) == (200, "accepted")
    return ids


@pytest.mark.parametrize("has_handler", [False, True], ids=["to-prebuilt", "own-handler"])
def test_nothing_in_flight_is_lost(has_handler, installed, receiver, tmp_path):
    clone, project = tmp_path / "clone", tmp_path / ("clone" if has_handler else "project")
    run("git", "clone", ROOT, clone)
    run("git", "checkout", FIRST, cwd=clone)
    (clone / "landfall.toml").write_text(CONFIG + OWN_DESTINATION * has_handler)
    check_out(clone, FIRST, has_handler)
    old = install(clone, tmp_path)
    run(old, "template", cwd=clone)
    run("sam", "build", "--build-dir", tmp_path / "old", cwd=clone)

    old = shutil.move(old, tmp_path / "old-landfall")
    if has_handler:
        check_out(clone, run("git", "rev-parse", "HEAD").strip(), has_handler)
        assert 'unknown handler "count"' in refusal("landfall", "template", cwd=clone)
        run(install(clone, tmp_path), "template", cwd=clone)
    else:
        project.mkdir()
        for name in ["landfall.toml", "template.yaml", "samconfig.toml"]:
            shutil.copy(clone / name, project)
        run("landfall", "template", cwd=project)
    run("sam", "build", cwd=project)

    with emulator(tmp_path / "log") as address:
        run("sam", "deploy", "-t", tmp_path / "old/template.yaml", "--config-file", project / "samconfig.toml")
        stack = Deployed(address, NAME, project)
        [described] = boto3.client("cloudformation").describe_stacks(StackName=NAME)["Stacks"]
        stack.outputs = before = {output["OutputKey"]: output["OutputValue"] for output in described["Outputs"]}
        stack.allow_plain_http()
        run(old, "secret", "set", "cleff", "--stack", NAME, stdin=senders.SECRET, cwd=project)
        assert "Deploy it again" in refusal("landfall", "events", "list", "--stack", NAME, cwd=project)
        done, retrying, *unseen = ids = put_events_in_flight(stack, receiver, f"handler_{has_handler}")

        run("sam", "deploy", cwd=project)
        pending = {row["id"] for row in stack.landfall("events", "list", "--state", "pending")}
        assert pending == {retrying, *unseen}, "these had to stay in flight throughout the deploy"
        let_the_processor_read(True)
        stack.read_manifest()
        assert all(before[key] == value for key, value in stack.outputs.items() if key in before)
        assert stack.post("cleff", done) == (200, "duplicate")
        for event_id in ids:
            stack.wait_for_state("cleff", event_id, "delivered", seconds=240)
            sent = [headers["webhook-id"] for headers, _ in receiver.requests[event_id]]
            assert sent == sent[:1] * (2 if event_id == retrying else 1)
        assert not owner.findings(owner.landfall(tmp_path, [], "doctor", "--stack", NAME, "--json"))
        if has_handler:
            key = {"pk": {"S": "app#count"}, "sk": {"S": "all"}}
            assert (
                boto3.client("dynamodb").get_item(TableName=before["TableName"], Key=key)["Item"]["events"]["N"] == "4"
            )

    if has_handler:
        check_out(clone, "HEAD", has_handler=False)
        assert 'unknown handler "count"' in refusal("sam", "build", cwd=clone)
