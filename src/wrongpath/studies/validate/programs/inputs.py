"""The files that the programs read: Debian's own text and tables, and a few that are computed."""

import json
import shutil
import wave
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

PACKAGES = ("base-files", "iso-codes")
_EXCERPT_BYTES = {"short.txt": 120_000, "tiny.txt": 40_000}
_SAMPLE_HZ = 44_100
_ENTRIES = "int main(void) { return 0; }\nint _start(void) { return 0; }\n"


def write(root: Path, folder: Path) -> None:
    """`root` has the files of PACKAGES."""
    shutil.copytree(Path(__file__).with_name("scripts"), folder, dirs_exist_ok=True)
    licences = sorted((root / "usr/share/common-licenses").iterdir())
    text = b"".join(each.read_bytes() for each in licences if not each.is_symlink())
    (folder / "long.txt").write_bytes(text)
    for name, size in _EXCERPT_BYTES.items():
        (folder / name).write_bytes(text[:size])
    languages = json.loads((root / "usr/share/iso-codes/json/iso_639-3.json").read_bytes())["639-3"]
    (folder / "languages.json").write_text(json.dumps(languages[:1500], indent=1))
    (folder / "languages.rec").write_text("\n".join(map(_record, languages[:400])), "utf-8")
    _write_xml(folder / "languages.xml", languages[:2500])
    (folder / "functions.c").write_text("".join(map(_function, range(400))) + _ENTRIES)
    np.savetxt(folder / "points.txt", _noise(1200, 2), "%.6f", header="2\n1200", comments="")
    _write_sound(folder / "chord.wav", seconds=0.25)
    _write_picture(folder / "waves.ppm", side=512)


def _record(fields: dict[str, str]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in fields.items())


def _write_xml(path: Path, languages: list[dict[str, str]]) -> None:
    top = ElementTree.Element("languages")
    for each in languages:
        ElementTree.SubElement(top, "language", each).text = each["name"]
    ElementTree.ElementTree(top).write(path, "utf-8")


def _function(number: int) -> str:
    """Its statements vary with the number's bits."""
    statements = (
        f"for (int i = 0; i < count; i++) sum += node->items[i] * {number};",
        f"if (node->next && sum > {number}) sum -= f{number // 2}(node->next, count - 1);",
        "switch (count & 3) { case 0: sum <<= 2; break; case 1: sum ^= count; default: sum++; }",
        f'while (sum > 100) {{ node->name = "n{number}"; sum /= 3; }}',
        "node->weight = node->weight * 0.5 + (double)sum;",
    )
    body = "\n\t".join(each for bit, each in enumerate(statements) if number * 11 >> bit & 1)
    node = "struct node { struct node *next; const char *name; double weight; long items[8]; };\n"
    head = f"long f{number}(struct node *node, int count)"
    return f"{node * (number == 0)}{head}\n{{\n\tlong sum = 0;\n\t{body}\n\treturn sum;\n}}\n"


def _noise(*shape: int) -> np.ndarray:
    """NumPy promises that this generator's numbers never change."""
    return np.random.RandomState(1).uniform(-1, 1, shape)


def _write_sound(path: Path, seconds: float) -> None:
    time = np.arange(int(seconds * _SAMPLE_HZ)) / _SAMPLE_HZ
    chord = sum(np.sin(2 * np.pi * hertz * time) for hertz in (220, 277, 330, 880))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, _SAMPLE_HZ, 0, "NONE", ""))
        file.writeframes((5000 * chord + 500 * _noise(len(time))).astype("<i2").tobytes())


def _write_picture(path: Path, side: int) -> None:
    row, column, colour = np.indices((side, side, 3))
    level = 128 + 90 * np.sin(row * column / 900 + colour) + 20 * _noise(side, side, 3)
    path.write_bytes(f"P6 {side} {side} 255\n".encode() + level.astype(np.uint8).tobytes())
