"""The manual's pages, read as GitHub reads them."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
MANUAL = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, "CHANGELOG.md", "ARCHITECTURE.md"]


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    return [token.attrs.get("href") or token.attrs["src"] for token in inline if token.type in ("link_open", "image")]


def anchors(page):
    found = set()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children if child.type in ("text", "code_inline"))
            anchor = slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{slug}-{repeats}"
            found.add(anchor)
    return found


def examples(page, language):
    """Each block of code in that language, with the number of its first line."""
    fences = [token for token in tokens(page) if token.type == "fence" and token.info.strip() == language]
    return [(fence.map[0] + 1, fence.content) for fence in fences]
