"""Gives the site the repository's layout, so that a link means the same there as on GitHub."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
TOP_PAGES = ["README.md", "CHANGELOG.md", "ARCHITECTURE.md"]
SERVED_AS_THEY_ARE = {".css", ".md", ".png", ".svg"}
# Code is matched only to be passed over. The group "target" is a relative link's path.
LINK = re.compile(r"^```.*?^```|`[^`\n]*`|\]\((?P<target>[^)#:\s]+)(?:#[^)\s]*)?\)", re.MULTILINE | re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Files([file for file in files if file.src_dir != config.docs_dir])  # The theme's own.
    manual = [f"docs/{file.src_uri}" for file in files if file.src_dir == config.docs_dir]
    for path in TOP_PAGES + manual:
        if Path(path).suffix in SERVED_AS_THEY_ARE:
            site.append(File(path, str(ROOT), config.site_dir, config.use_directory_urls))

    served = set(site.src_uris)
    linked = {
        resolve(page, link["target"])
        for page in site.documentation_pages()
        for link in LINK.finditer(page.content_string)
        if link["target"]
    }
    for path in sorted(linked - served):
        copy = File.generated(config, copy_of(path), content=describe(path), inclusion=InclusionLevel.NOT_IN_NAV)
        site.append(copy)
    return site


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    def redirect(link: re.Match[str]) -> str:
        if not link["target"] or (copy := copy_of(resolve(page.file, link["target"]))) not in files.src_uris:
            return link[0]
        return f"]({posixpath.relpath(copy, posixpath.dirname(page.file.src_uri) or '.')})"

    return LINK.sub(redirect, markdown)


def resolve(page: File, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page.src_uri), target))


def copy_of(path: str) -> str:
    """The page that stands for a file or a folder of the repository. Some servers hide a name that starts with a dot."""
    return f"repository/{path.lstrip('.')}.md"


def describe(path: str) -> str:
    """A page that has a file's text, or a folder's names."""
    target = ROOT / path
    if target.is_dir():
        text, language = "\n".join(sorted(entry.name + "/" * entry.is_dir() for entry in target.iterdir())), "text"
    elif target.is_file():
        text, language = target.read_text(encoding="utf-8"), target.suffix.lstrip(".") or "text"
    else:
        raise PluginError(f"a page links to {path}, which does not exist")
    fence = "`" * 8
    return f"---\nsearch:\n  exclude: true\n---\n# `{path}`\n\n{fence}{language}\n{text}\n{fence}\n"
