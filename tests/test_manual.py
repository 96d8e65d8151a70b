"""README.md and each page in docs/: examples give what is shown, and links lead somewhere."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from manual import ROOT, Page, run_python

PAGES = [
    "README.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")),
]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", PAGES)
def test_the_examples_give_what_is_shown(name):
    Path("docs").mkdir()
    shutil.copytree(ROOT / "examples", "examples")
    Page(name).run_examples()
    for picture in Path("docs").iterdir():
        drawn, kept = (path.read_text(encoding="utf-8") for path in (picture, ROOT / picture))
        assert drawn == kept, f"draw {picture} again"


@pytest.mark.parametrize("name", PAGES)
def test_the_links_resolve(name):
    page = Page(name)

    def resolves(link):
        target = page.path.parent / link.path if link.path else page.path
        return target.exists() and (not link.fragment or link.fragment in Page(target).anchors())

    local = [link for link in map(urlsplit, page.links()) if not link.scheme]
    assert [link.geturl() for link in local if not resolves(link)] == []


@pytest.mark.parametrize(
    ("name", "pages"), [("README.md", "docs/*.md"), ("docs/architecture.md", "internals/*.md")]
)
def test_every_page_is_linked_to(name, pages):
    page = Page(name)
    linked = {page.path.parent / urlsplit(link).path for link in page.links()}
    assert set(page.path.parent.glob(pages)) - linked == set()


def test_the_api_reference_has_late_imports_and_inherited_members():
    run_python(ROOT / "docs/api/build.py", "api")
    assert 'id="Kernel.cycles"' in Path("api/aiekit.html").read_text(encoding="utf-8")
    assert 'id="Stream.words"' in Path("api/aiekit/txn.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "example",
    [
        "```console\n$ aiekit modes t32_4x4\nt32_4x4, mode 1000...\n```",
        "```console\n$ aiekit modes t32_4x4\n```",
        "```console\n$ aiekit plan --mask 1,0 --dtype u8 -o plan.txt\n$ cat plan.txt\nother\n```",
        "```console\n$ ls\n```",
        "```pycon\n>>> 1 + 1\n3\n```",
        "```pycon\n1 + 1\n```",
    ],
)
def test_a_wrong_example_is_noticed(example, tmp_path):
    (tmp_path / "page.md").write_text(example + "\n")
    with pytest.raises(AssertionError):
        Page(tmp_path / "page.md").run_examples()
