"""The documentation agrees with the code."""

import re
import runpy
import tomllib

import pytest

from wrongpath.support.paths import data_root

ROOT = data_root()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RESULTS = sorted((ROOT / "results").glob("*.md"))


def test_the_reference_is_up_to_date():
    page = (ROOT / "docs" / "reference.md").read_text()
    updated = runpy.run_path(str(ROOT / "scripts" / "reference.py"))["updated"]
    assert page == updated(page), "run scripts/reference.py"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES + RESULTS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_states_the_oldest_rust():
    workspace = tomllib.loads((ROOT / "engine" / "Cargo.toml").read_text())["workspace"]
    assert f"Rust {workspace['package']['rust-version']} " in (ROOT / "README.md").read_text()


@pytest.mark.guest
def test_the_api_example_runs(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference.md").read_text(), re.S)
    exec(example, {})
    assert "shape: (2, 3)" in capsys.readouterr().out
