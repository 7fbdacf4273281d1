"""Taking a bundle apart, and putting another together."""

import hashlib
import io
import json
import tarfile


def members(path):
    """Without the list of them."""
    with tarfile.open(path) as archive:
        found = {each.name: archive.extractfile(each).read() for each in archive}
    del found["bundle.json"]
    return found


def listing(contents):
    table = {
        name: {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        for name, content in contents.items()
    }
    return {"format": 1, "members": table}


def write(path, contents, listed=None, links=()):
    """The list is true, unless one is given. A member among `links` points to its folder."""
    head = json.dumps(listed or listing(contents)).encode()
    with tarfile.open(path, "w:xz", preset=0) as archive:
        for name, content in {"bundle.json": head, **contents}.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            if name in links:
                info.type, info.linkname = tarfile.SYMTYPE, str(path.parent)
            archive.addfile(info, io.BytesIO(content))
    return path


def edited(contents, name, old, new):
    assert old.encode() in contents[name]
    return contents | {name: contents[name].replace(old.encode(), new.encode())}


def hollow(source, target):
    """The same bundle without a byte of any program, as tests/studies/bundle/ keeps its sample."""
    kept = {
        name: b"" if name.startswith(("cache/", "files/")) else content
        for name, content in members(source).items()
        if not name.startswith(("sources/", "cache/checkpoints/"))
    }
    return write(target, kept)
