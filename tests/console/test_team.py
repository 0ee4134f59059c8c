"""The team console, with logins at a real OpenID Connect server."""

import json
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import httpx
import scene
from oidc_provider_mock import User, run_server_in_thread
from playwright.sync_api import expect

USERS = [
    User(sub="viewer", claims={"email": "support@example.com", "groups": ["support"]}),
    User(sub="operator", claims={"email": "oncall@example.com"}),
    User(sub="stranger", claims={"email": "sales@example.com", "groups": ["sales"]}),
]
# These sign with a secret, and the team console can read none.
NOT_HERE = {"getCurl", "getLambdaEvent", "sendSample"}
FETCH = """async ([method, path, body]) => {
    const response = await fetch(path, {method, body, redirect: "manual"});
    return [response.status, response.headers.get("content-type"), await response.text()];
}"""


@contextmanager
def issuing(**options):
    with run_server_in_thread(user_claims=USERS, require_nonce=True, **options) as server:
        yield f"http://127.0.0.1:{server.server_port}"


@contextmanager
def team(project, more=""):
    with issuing() as issuer:
        members = 'viewers = ["support"]\noperators = ["oncall@example.com"]'
        scene.configure(project, f'[stack.console]\nissuer = "{issuer}"\nclient_id = "landfall"\n{members}\n{more}')
        project.run("console", "secret", stdin="the client's secret")
        with project.serving("dev"), project.serving("console", "--login") as url:
            hashes, job = scene.fill(project)
            yield SimpleNamespace(url=url, issuer=issuer, hashes=hashes, job=job)


def log_in(page, url, user):
    page.context.clear_cookies()
    page.goto(url)
    page.get_by_role("button", name=user, exact=True).first.click()
    page.wait_for_url(url)


def token(issuer, user, client="landfall"):
    """An ID token, as a program would get it."""
    back = "http://127.0.0.1:1/"
    asked = {"client_id": client, "redirect_uri": back, "response_type": "code", "nonce": "n", "scope": "openid email"}
    answer = httpx.post(f"{issuer}/oauth2/authorize", params=asked, data={"sub": user}, trust_env=False)
    form = {"grant_type": "authorization_code", "redirect_uri": back}
    form["code"] = parse_qs(urlsplit(answer.headers["location"]).query)["code"][0]
    return httpx.post(f"{issuer}/oauth2/token", data=form, auth=(client, "x"), trust_env=False).json()["id_token"]


def operations(site):
    """Each operation of the document that is served, as its id and a request that an operator may make."""
    bearer = {"authorization": f"Bearer {token(site.issuer, 'operator')}"}
    document = httpx.get(f"{site.url}/api/v1/openapi.json", headers=bearer, trust_env=False).json()
    queries = {"search": "?text=cus_1", "tryEvent": "?destination=app"}
    # Each is sent twice, so none may get in its own way.
    job, dry_run = '{"kind": "replay", "filter": {"type": "none"}}', '{"dry_run": true}'
    bodies = {"startJob": job, "previewJob": job, "replayEvent": dry_run, "dismissEvent": dry_run}
    found = [("document", "GET", "/api/v1/openapi.json", None)]
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            name, owner = operation["operationId"], "app" if "destinations" in path else "cleff"
            path_id = site.job if "/jobs" in path else "paid" if name == "eraseEvent" else "failed"
            target = path.format(source="cleff", name=owner, id=path_id) + queries.get(name, "")
            body = None if method == "get" else bodies.get(name, "{}")
            found.append((name, method.upper(), target, body))
    assert len(found) > 30
    return found


def allowed(user, name, method):
    if user is None or user == "stranger":
        return 403 if user else 401
    if method == "POST" and user == "viewer":
        return 403
    # The job has ended, so there is nothing to cancel.
    return 404 if name in NOT_HERE else {"startJob": 202, "cancelJob": 400}.get(name, 200)


def test_each_visitor_has_exactly_their_rights_on_every_route(page, project):
    with team(project) as site:
        all_operations, changes = operations(site), len(scene.rows(project, "audit"))
        (reads, previews), event = scene.pages(site.hashes, site.job), f"/events/cleff/{site.hashes['failed']}"
        forms = [f"{event}/{action}" for action in ["replay", "dismiss", "erase", "promote"]]
        forms += ["/replay", "/dismiss", "/erase", "/index", "/send", f"/jobs/{site.job}/cancel"]
        forms += [f"/destinations/app/{action}" for action in ["pause", "resume", "test"]]
        for user in [None, "stranger", "viewer", "operator"]:
            if user:
                log_in(page, f"{site.url}/audit", user)
            else:
                page.goto(f"{site.url}/auth/callback")
            for path in [*reads, *previews, f"{event}/body", f"{event}/history", f"{event}/try?destination=app"]:
                status, _, text = page.evaluate(FETCH, ["GET", path, None])
                # A browser shows a redirect, here to the issuer, as the status 0.
                wanted = {None: 0, "stranger": 403, "viewer": 403 if path in previews else 200}.get(user, 200)
                assert status == wanted and (status == 200 or scene.MARKER not in text), (user, path)
            for path in forms * (user != "operator"):
                assert page.evaluate(FETCH, ["POST", path, ""])[0] == (403 if user else 401), (user, path)
            assert len(scene.rows(project, "audit")) == changes

            bearer = {"authorization": f"Bearer {token(site.issuer, user)}"} if user else {}
            for name, method, path, body in all_operations:
                status, kind, text = page.evaluate(FETCH, [method, path, body])
                by_token = httpx.request(method, site.url + path, content=body, headers=bearer, trust_env=False)
                assert status == by_token.status_code == allowed(user, name, method), (user, name, text)
                assert status < 400 or kind == "application/problem+json"
        actors = {(row["actor"], row["via"]) for row in scene.rows(project, "audit")[:-changes]}
        assert actors == {("oncall@example.com", "api")}


def test_a_login_uses_pkce_comes_back_to_its_page_and_is_named_in_the_audit_log(page, project):
    with team(project) as site:
        page.goto(f"{site.url}/destinations/app?range=week")
        assert parse_qs(urlsplit(page.url).query)["code_challenge_method"] == ["S256"]
        log_in(page, f"{site.url}/destinations/app", "operator")
        page.get_by_role("button", name="Pause").click()
        page.get_by_role("link", name="Audit").click()
        expect(page.locator("tbody tr").first).to_contain_text("oncall@example.com")
        page.get_by_role("button", name="Log out").click()
        assert page.evaluate(FETCH, ["GET", "/api/v1/me", None])[0] == 401

        page.goto(site.url)
        page.get_by_role("button", name="Deny").click()
        expect(page.locator("body")).to_contain_text("The login failed: it was declined at the issuer")


def test_hidden_bodies_reach_no_viewer_by_any_route(page, project):
    with team(project, "hide_bodies = true") as site:
        event = f"/events/cleff/{site.hashes['failed']}"
        paths = [path for _, method, path, _ in operations(site) if method == "GET"]
        paths += [*scene.pages(site.hashes, site.job)[0], f"{event}/body", f"{event}/try?destination=app"]
        paths += [f"{event}/history", "/api/v1/events/cleff/paid", "/events?q=4242", "/api/v1/events?search=4242"]
        showing = {}
        for user in ["viewer", "operator"]:
            log_in(page, f"{site.url}/events", user)
            expect(page.locator("tbody tr")).to_have_count(4)
            assert page.get_by_role("link", name="Replay all").count() == (user == "operator")
            showing[user] = [path for path in paths if scene.MARKER in page.evaluate(FETCH, ["GET", path, None])[2]]
            # A search would tell what a body has, a letter at a time.
            assert page.evaluate(FETCH, ["GET", paths[-1], None])[0] == (403 if user == "viewer" else 200)
        assert showing["viewer"] == [] and len(showing["operator"]) > 10


def test_an_answer_that_no_function_could_give_is_a_problem_that_says_what_to_do(project):
    with team(project) as site:
        project.send(json.dumps({"id": "large", "memo": '"' * 1_000_000}))
        bearer = {"authorization": f"Bearer {token(site.issuer, 'viewer')}"}
        event = f"{site.url}/api/v1/events/cleff/large"
        assert "/body" in httpx.get(event, headers=bearer, trust_env=False).json()["detail"]
        assert httpx.get(f"{event}/body", headers=bearer, trust_env=False).json()["id"] == "large"


def test_a_session_ends_and_a_token_for_another_client_or_from_another_issuer_is_refused(page, project):
    with team(project, 'session = "3s"') as site, issuing() as other:
        log_in(page, f"{site.url}/audit", "operator")
        [cookie] = [cookie for cookie in page.context.cookies() if cookie["name"] == "landfall-session"]

        def status(**headers):
            return httpx.get(f"{site.url}/api/v1/me", headers=headers, trust_env=False).status_code

        # Sent by hand, since a browser would drop it by itself.
        kept = f"{cookie['name']}={cookie['value']}"
        assert cookie["httpOnly"] and status(cookie=kept) == 200 and status(cookie=kept[:-2]) == 401
        time.sleep(3)
        assert status(cookie=kept) == 401

        good = token(site.issuer, "operator")
        head, _, signature = good.split(".")
        swapped = ".".join([head, token(site.issuer, "viewer").split(".")[1], signature])
        for wrong in [token(site.issuer, "operator", client="other"), token(other, "operator"), swapped, "a"]:
            assert status(authorization=f"Bearer {wrong}") == 401
        assert status(authorization=f"Bearer {good}") == 200
