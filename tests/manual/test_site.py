"""The site that docs/site builds. The build is strict, so it fails if a page is not in the navigation."""

import json
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest
from pages import PAGES, ROOT


class Html(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.loads = set(), set()
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        urls = {value for name, value in attributes if name in ("href", "src")}
        (self.links if tag == "a" else self.loads).update(urls)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([ROOT / "docs/site", "build", "--site-dir", folder], check=True)
    return folder


def test_the_search_index_has_every_page_and_no_other(site):
    entries = json.loads((site / "search/search_index.json").read_text())["docs"]
    expected = {page.replace("README", "index").removesuffix(".md") + ".html" for page in PAGES}
    assert {entry["location"].partition("#")[0] for entry in entries if entry["text"]} == expected


def test_no_link_is_dead_and_nothing_is_loaded_from_the_network(site):
    built = [path for path in site.rglob("*.html") if path.name != "404.html"]
    assert len(built) > len(PAGES)
    for path in built:
        html = Html(path)
        assert [url for url in html.loads if urlsplit(url).netloc] == [], path
        local = {unquote(urlsplit(url).path) for url in html.links | html.loads if not urlsplit(url).netloc}
        assert [url for url in local if not (path.parent / url).exists()] == [], path
