"""The README and the docs: their links lead somewhere, and the README's Python runs."""

import re
from urllib.parse import urlsplit

import pytest
from harness import SOURCE, needs_python

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.S | re.M)


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        url = urlsplit(target)
        if not url.scheme:
            yield (page.parent / url.path).resolve() if url.path else page, url.fragment


def anchors(page):
    """The headings, as GitHub turns them into anchors."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(SOURCE)))
def test_every_link_and_anchor_resolves(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = SOURCE / "docs/README.md"
    assert set(index.parent.glob("*/*.md")) <= {file for file, _ in links(index)}


@needs_python()
def test_the_readmes_python_program_runs(farm):
    program = re.search(r"```python\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)[1]
    assert farm.python(program).out == "[168, 1229, 9592]\n"


@needs_python("numpy")
def test_the_python_guides_programs_run(farm):
    guide = (SOURCE / "docs/guides/python.md").read_text()
    outputs = [farm.python(each).out for each in re.findall(r"```python\n(.*?)```", guide, re.S)]
    total = 0.0
    for step in range(100_000):
        total += step**0.5
    assert outputs == ["[0.0, 0.5, 2.0, 4.5, 8.0]\n40.5\n", "[5, 7]\n", f"{total}\n", "10000\n"]
