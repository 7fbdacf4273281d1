"""What import-linter cannot say of the package's layout."""

from wrongpath.support.paths import data_root

PACKAGE = data_root() / "src/wrongpath"


def test_few_modules_lie_loose():
    assert len(list(PACKAGE.glob("*.py"))) <= 6


def test_a_command_is_known_only_to_its_folder_and_to_the_papers_claims():
    homes = (PACKAGE / "commands/inject", PACKAGE / "studies/reproduce")
    sources = [*PACKAGE.rglob("*.py"), *(data_root() / "scripts").rglob("*.py")]
    mentions = [path for path in sources if "inject" in path.read_text().lower()]
    assert len([path for path in mentions if path.parent not in homes]) <= 3
    assert homes[0] / "study.py" in mentions
