"""Rewrites the generated tables of docs/ from the code.

Run it as `.venv/bin/python scripts/reference.py`. A test fails while a page is out of date.
"""

from pathlib import Path

from wrongpath.cli.reference import updated

for page in (Path(__file__).resolve().parent.parent / "docs").rglob("*.md"):
    page.write_text(updated(page.read_text()))
