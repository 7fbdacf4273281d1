"""Copies of the lab's workloads, with one change."""

import shutil

from wrongpath.catalogue.workloads import load_workload


def variant(folder, name, file, old, new):
    shutil.copytree(load_workload(name).source.parent, folder / name)
    path = folder / name / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path.parent
