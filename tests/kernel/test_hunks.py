"""A hunk lands in its one place, or nowhere."""

import pytest

from wrongpath.kernel import hunks

SOURCE = """\
static int load(int a)
{
\tfence();
out:
\treturn a;
}

static int store(int a)
{
\tfence();
out:
\treturn a;
}
"""
HEAD = "--- a/jit.c\n+++ b/jit.c\n"
# Its line number is that of the other function.
HOOK = "@@ -5,1 +5,2 @@ store()\n+\thook();\n \treturn a;\n"


def patched(source, hunk=HOOK, above=""):
    changed = hunks.apply("my.patch", (above + HEAD + hunk).encode(), {"jit.c": source.encode()})
    return changed["jit.c"].decode() if changed else None


@pytest.mark.parametrize("scope", ["store()", "static int store(int a)"])
def test_the_function_decides_and_not_the_line_number(scope):
    before, _, after = SOURCE.rpartition("\treturn a;\n")
    assert patched(SOURCE, HOOK.replace("store()", scope)) == (
        f"{before}\thook();\n\treturn a;\n{after}"
    )


def test_a_backport_beside_the_anchor_does_no_harm():
    backported = SOURCE.replace("int a)\n{\n", "int a, int b)\n{\n\tcheck(b);\n")
    assert patched(backported).endswith("check(b);\n\tfence();\nout:\n\thook();\n\treturn a;\n}\n")


@pytest.mark.parametrize(
    ("source", "hunk", "message"),
    [
        (SOURCE.replace("store", "restore"), HOOK, r"1 for store\(\) of jit.c .* are not there"),
        (SOURCE.removesuffix("a;\n}\n") + "0;\n}\n", HOOK, "are not there:\n    \treturn a;"),
        (SOURCE.replace("fence()", "return a"), HOOK, "are there 2 times"),
        (SOURCE, HOOK.replace(" store()", ""), "1 for jit.c .* are there 2 times"),
        (SOURCE, HOOK + HOOK.replace("store", "load"), "2 for load.* do not come after"),
        (SOURCE, "@@ -5,0 +5,1 @@\n+\thook();\n", "are not there"),
    ],
)
def test_a_hunk_without_one_place_is_named(source, hunk, message):
    with pytest.raises(hunks.MisfitError, match=f"my.patch does not apply: its hunk .*{message}"):
        patched(source, hunk)


def test_a_missing_file_is_named():
    with pytest.raises(hunks.MisfitError, match=r"no file jit\.c"):
        hunks.apply("my.patch", (HEAD + HOOK).encode(), {})


def test_a_stand_in_goes_only_where_linux_lacks_the_function():
    assert patched(SOURCE, above="Only-without: fence\n") is None
    assert "hook" in patched(SOURCE, above="Only-without: fen\n")
