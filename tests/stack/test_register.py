"""register, rotate and unregister, against the doubles and `landfall dev`."""

import re
import shutil
import stat
import time
from datetime import timedelta
from pathlib import Path

import pytest
import senders
from doubles import Cleff, Properly
from doubles.api import post_on_loopback
from doubles.cleff import TYPES
from owner import ELSEWHERE, Owner
from processes import wait_for


@pytest.fixture(params=[Properly, Cleff])
def either(request, tmp_path, receiver):
    with request.param() as double, Owner(tmp_path / "owner", double).running() as owner:
        yield owner


on_properly = pytest.mark.parametrize("either", [Properly], indirect=True)
on_cleff = pytest.mark.parametrize("either", [Cleff], indirect=True)


def status_with(owner, secret):
    text = senders.body("evt_by_hand")
    return post_on_loopback(owner.url, senders.sign(owner.double.name, "whd_by_hand", text, secret), text.encode())


def test_registering_twice_changes_nothing_and_unregistering_ends_it(either):
    assert either.problems().keys() == {"subscription"}
    assert [row["action"] for row in either.do("register") + either.do("register")] == ["created", "unchanged"]
    assert len(either.double.changes()) == 1
    assert either.receives() and not either.problems()
    assert not list(either.folder.glob(".landfall/secret-*"))
    assert [len(row["deleted"]) for row in either.do("unregister") + either.do("unregister")] == [1, 0]
    assert either.problems().keys() == {"secret", "subscription"}
    assert either.do("register")[0]["action"] == "created" and either.receives()


def test_another_receiver_is_shown_and_left_alone_unless_it_is_taken_over(either):
    either.double.subscribe(ELSEWHERE + "?token=theirs")
    for command in ["register", "rotate"]:
        refusal = either.error(command)
        assert ELSEWHERE in refusal and "--take-over" in refusal and "theirs" not in refusal
    assert either.do("unregister")[0]["deleted"] == either.double.changes() == []
    assert either.do("register", "--take-over")[0]["action"] == "taken_over"
    assert either.receives() and not either.problems()


def test_a_subscription_that_staging_took_is_no_longer_ours(either, tmp_path):
    either.do("register")
    # A copy of the table remembers the subscription too.
    shutil.copytree(either.folder, tmp_path / "staging")
    with Owner(tmp_path / "staging", either.double).running() as staging:
        assert either.url in staging.error("register")
        staging.do("register", "--take-over")
        for command in ["register", "rotate", "unregister"]:
            assert staging.url in either.error(command)
        assert "--take-over" in either.problems()["subscription"]["fix"]
    assert either.do("register", "--take-over")[0]["new_secret"] and either.receives()


def test_a_take_over_that_fails_breaks_nothing_and_one_that_stops_halfway_is_finished(either):
    either.do("secret set", stdin="from an earlier subscription")
    either.double.subscribe(ELSEWHERE)
    either.double.fail("PATCH", "webhook", 400)
    either.error("register", "--take-over")
    assert len(either.double.secrets) == 1 and either.problems().keys() == {"subscription"}
    either.double.fail("POST", "webhook", 403)
    assert "deliveries fail until you run" in either.error("register", "--take-over")
    assert either.problems().keys() == {"secret"}
    assert either.do("register")[0]["new_secret"] and either.receives()


def test_an_inherited_public_url_does_not_make_productions_subscription_stagings(either, tmp_path):
    # The receiver takes no PUT, like a proxy in front of production.
    settings = f'public_url = "{ELSEWHERE}"\n[env.staging.destinations.app]\nenabled = false\n'
    production, staging = (Owner(tmp_path / name, either.double, settings) for name in ["production", "staging"])
    assert "answers 501" in production.run("register", either.double.name).stderr
    assert production.do("rotate") and len(either.double.changes()) == 2
    for command in ["register", "rotate"]:
        assert "--take-over" in staging.error(command, "--env", "staging")
    assert staging.do("unregister", "--env", "staging")[0]["deleted"] == either.double.changes() == []


def test_another_accounts_key_is_refused_and_a_deleted_subscription_is_made_anew(either):
    either.do("register")
    config = either.folder / "landfall.toml"
    with type(either.double)() as sandbox:
        sandbox.key, own = "another account's", config.read_text()
        config.write_text(own.replace(either.double.url, sandbox.url))
        key = {f"LANDFALL_API_KEY_{sandbox.name.upper()}": sandbox.key}
        for command in ["register", "rotate", "unregister"]:
            assert "registered with another key" in either.error(command, variables=key)
        assert sandbox.changes() == []
    config.write_text(own)
    assert either.receives()
    either.double.subscription, either.double.subscriptions = None, []
    assert either.do("register")[0]["action"] == "created" and either.receives()


def test_a_new_url_or_filter_is_a_patch_and_is_remembered(either):
    either.do("register")
    either.double.changes()
    pattern = {"properly": "jobRequest.*", "cleff": "payout.disbursed"}[either.double.name]
    [changed] = either.do("register", "--url", either.url + "/", "--events", f" {pattern}")
    assert (changed["events"], changed["new_secret"]) == ([pattern], False)
    assert either.do("register") == [changed | {"action": "unchanged"}]
    assert [change.split()[0] for change in either.double.changes()] == ["PATCH"]
    assert either.do("register", "--events", "*")[0]["events"] in (["*"], TYPES)
    assert either.receives()


def test_no_secret_is_asked_for_unless_it_can_be_stored(either):
    variable = f"LANDFALL_SECRET_{either.double.name.upper()}"
    assert variable in either.error("register", variables={variable: "mine"})
    shutil.rmtree(either.folder / ".landfall/secrets")
    (either.folder / ".landfall/secrets").write_text("in the way")
    assert "none was asked for" in either.error("register")
    assert either.double.changes() == []


def test_a_secret_that_cannot_be_stored_is_kept_in_a_private_file(either):
    secrets = either.folder / ".landfall/secrets"

    def break_the_folder(method, target):
        if method == "POST":
            shutil.rmtree(secrets)
            secrets.write_text("in the way")

    either.double.after_call = break_the_folder
    spare = Path(re.search(r"private file (\S+)", either.error("register"))[1])
    assert (spare.read_text().split(), stat.S_IMODE(spare.stat().st_mode)) == (either.double.secrets, 0o600)
    secrets.unlink()
    assert either.problems().keys() == {"secret"}
    either.do("secret set", stdin=spare.read_text())
    assert either.receives() and not either.problems()


def test_a_busy_or_failing_api_is_retried_with_the_wait_that_it_asks_for(either):
    either.double.fail("GET", "webhook", 503, 500)
    either.double.fail("POST", "webhook", 429, retry_after="2")
    waits = re.findall(r"again in ([\d.]+) s", either.run("register", either.double.name).stderr)
    assert float(waits[0]) < float(waits[1]) and waits[2:] == ["2.0"]
    assert len(either.double.secrets) == 1 and either.receives()
    either.double.fail("GET", "webhook", 429, retry_after="3600")
    assert "3600 s" in either.error("rotate")


def test_a_rotation_whose_answer_is_lost_is_not_repeated_and_not_forgotten(either):
    either.do("register")
    either.double.fail("POST", "webhook", 502, acts_first=True)
    assert "landfall rotate" in either.error("rotate")
    assert len(either.double.secrets) == 2 and either.problems().keys() == {"secret"}
    assert either.do("register")[0]["new_secret"]
    assert either.receives() and not either.problems()


def test_after_a_leak_the_old_secret_can_be_dropped_at_once(either):
    either.do("register")
    either.do("rotate")
    assert [status_with(either, secret) for secret in either.double.secrets] == [200, 200]
    either.do("rotate", "--overlap", "0s")
    assert either.receives()
    time.sleep(1)
    assert [status_with(either, secret) for secret in either.double.secrets] == [401, 401, 200]


def test_a_missing_or_wrong_key_names_its_variable(either):
    variable = f"LANDFALL_API_KEY_{either.double.name.upper()}"
    for key in ["", "wrong", "two\nlines"]:
        assert variable in either.error("register", variables={variable: key})
    either.do("register", variables={variable: f" {either.double.key}\r\n"})


@on_cleff
def test_a_cleff_post_that_fails_is_never_repeated_blindly(either):
    either.double.fail("POST", "webhook", 500, acts_first=True)
    assert "landfall register cleff" in either.error("register")
    assert either.double.changes() == ["POST webhook-subscriptions"]
    assert either.do("register")[0]["new_secret"] and either.receives()
    assert "none of cleff's types" in either.error("register", "--events", "refund.*")


@on_properly
@pytest.mark.parametrize("holds_secret", [False, True])
def test_a_409_means_edit_that_one_and_rotate_if_we_hold_no_secret(either, holds_secret):
    properly = either.double
    existing = properly.subscribe(either.url, ["comment.new"])
    if holds_secret:
        either.do("secret set", stdin=existing.secret)
    # It is made between our look and our POST.
    properly.subscriptions.clear()
    properly.after_call = lambda *call: properly.subscriptions or properly.subscriptions.append(existing)
    either.do("register")
    assert properly.changes() == ["POST webhooks", f"PATCH {existing.id}", *["POST rotateSecret"] * (not holds_secret)]
    assert existing.public["eventFilters"] == ["*"] and either.receives() and not either.problems()


@on_properly
def test_a_creation_whose_answer_is_lost_ends_with_one_subscription_and_its_secret(either):
    either.do("secret set", stdin="from an earlier subscription")
    either.double.fail("POST", "webhooks", 504, acts_first=True)
    either.do("register")
    assert len(either.double.subscriptions) == 1 and either.receives()


@on_properly
def test_among_pages_of_subscriptions_only_the_chosen_one_changes(either):
    others = [either.double.subscribe(f"{ELSEWHERE}/{number}", ["other.*"]) for number in range(9)]
    assert "--subscription" in either.error("register", "--take-over")
    [added] = either.do("register", "--alongside")
    assert either.do("register")[0]["subscription"] == added["subscription"]
    either.do("unregister")
    either.do("register", "--take-over", "--subscription", others[7].id)
    assert [other.public["url"] == either.url for other in either.double.subscriptions].index(True) == 7
    assert either.double.subscriptions == others and either.receives()


@on_properly
def test_a_second_subscription_of_ours_is_disabled(either):
    either.do("register", "--url", either.url + "/")
    either.double.subscribe(either.url)
    assert "more than once" in either.problems()["subscription"]["detail"]
    either.do("register", "--url", either.url)
    assert [found.public["enabled"] for found in either.double.subscriptions] == [False, True]
    assert either.receives() and len(either.events()) == 1


@on_properly
def test_the_old_secret_verifies_until_the_time_that_properly_gives(either):
    either.do("register")
    either.double.overlap = timedelta(seconds=3)
    either.do("rotate")
    assert status_with(either, either.double.secrets[0]) == 200
    time.sleep(3)
    assert [status_with(either, secret) for secret in either.double.secrets] == [401, 200]


@on_properly
def test_a_400_about_the_url_is_shown_as_it_is(either):
    either.double.requires_https = True
    assert "400 Bad Request: Webhook url must use https" in either.error("register")
    assert either.problems().keys() == {"subscription"}


@on_properly
def test_a_test_is_marked_fired_and_read_back_from_the_log(either):
    done = either.run("register", "properly", "--test", "--events", "comment.*")
    assert done.returncode == 0 and "a comment.new event with the origin test" in done.stderr
    wait_for("the test to be marked", lambda: either.events()[0]["origin"] == "test")
    assert f"{either.events()[0]['id']}: delivered, HTTP 200" in done.stdout
    either.double.outage = True
    done = either.run("register", "properly", "--test")
    assert done.returncode == 1 and "HTTP 503" in done.stdout
