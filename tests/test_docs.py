"""The documentation agrees with the code."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

from wrongpath.cli.reference import updated

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
GENERATED = [page for page in PAGES if "<!-- generated " in page.read_text()]
RESULTS = sorted((ROOT / "results").glob("*.md"))


def relative(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", GENERATED, ids=relative)
def test_the_reference_is_up_to_date(page):
    assert page.read_text() == updated(page.read_text()), "run scripts/reference.py"


@pytest.mark.parametrize("page", RESULTS, ids=lambda page: page.name)
def test_the_results_tables_are_those_of_the_records(page):
    filled = runpy.run_path(str(ROOT / "scripts" / "tables"))["filled"]
    assert "<!-- table " in page.read_text()
    assert page.read_text() == filled(page.read_text()), "run scripts/tables"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each link within the checkout, as the file that it names and its anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / name if name else page).resolve(), anchor) for name, anchor in found]


@pytest.mark.parametrize("page", [*PAGES, *RESULTS, ROOT / "CHANGELOG.md"], ids=relative)
def test_links_lead_somewhere(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(DOCS / "README.md")}
    assert set(DOCS.rglob("*.md")) - listed == {DOCS / "README.md"}


@pytest.mark.parametrize("page", PAGES, ids=relative)
def test_the_tests_that_a_page_names_exist(page):
    tests = {test.name for test in (ROOT / "tests").rglob("test_*.py")}
    assert set(re.findall(r"\btest_\w+\.py", page.read_text())) - tests == set()


def test_the_readme_states_the_oldest_rust():
    workspace = tomllib.loads((ROOT / "engine" / "Cargo.toml").read_text())["workspace"]
    assert f"Rust {workspace['package']['rust-version']} " in (ROOT / "README.md").read_text()


@pytest.mark.guest
def test_the_api_examples_run(capsys, tmp_path, monkeypatch):
    page = (DOCS / "reference" / "python.md").read_text()
    (shown,) = re.findall(r"```text\n(.*?)```", page, re.S)
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
    assert shown.splitlines()[0] in capsys.readouterr().out
    assert len((tmp_path / "stack.csv").read_text().splitlines()) == 3
    assert (tmp_path / "slow-fences" / "report.html").is_file()
