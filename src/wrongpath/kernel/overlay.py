"""What the lab adds to Linux: patches, new files, and the glue for each mitigation."""

from dataclasses import dataclass, field
from pathlib import Path

from wrongpath.kernel.isa import ISAS
from wrongpath.kernel.mitigation import Mitigation, list_mitigations
from wrongpath.paths import data_dir

_LAB = "kernel/bpf/wrongpath"
_MITIGATIONS = f"{_LAB}/mitigations"


@dataclass(frozen=True)
class Overlay:
    """Everything is read once, so that the build matches its hash whatever is edited meanwhile."""

    config: str
    patches: dict[str, bytes] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    def parts(self) -> list[str | bytes]:
        """The content, for a hash."""
        entries = [*self.patches.items(), *sorted(self.files.items())]
        return [self.config, *(part for entry in entries for part in entry)]


def read_overlay(isa: str, variant: str) -> Overlay:
    """The overlay for one image."""
    kernels = data_dir("kernels")
    fragments = ["base", isa, "debug"] if variant == "debug" else ["base", isa]
    config = "".join((kernels / "configs" / f"{name}.config").read_text() for name in fragments)
    if variant == "unpatched":
        return Overlay(config)

    common = kernels / "common"
    patch_folder = common / "patches"
    patches = [*sorted(patch_folder.glob("*.patch")), *sorted(patch_folder.glob(f"{isa}/*.patch"))]
    lab = common / _LAB
    left_out = [patch_folder, *(lab / other for other in ISAS if other != isa)]
    files = {
        path.relative_to(common).as_posix(): path.read_bytes()
        for path in common.rglob("*")
        if path.is_file() and not any(map(path.is_relative_to, left_out))
    }
    mitigations = [mitigation for mitigation in list_mitigations() if isa in mitigation.isas]
    files |= _mitigation_files(kernels, mitigations)
    config += "".join(f"CONFIG_{_option(each)}=y\n" for each in mitigations if each.sources)
    return Overlay(
        config, {str(path.relative_to(kernels)): path.read_bytes() for path in patches}, files
    )


def _option(mitigation: Mitigation) -> str:
    return "WRONGPATH_" + mitigation.name.upper().replace("-", "_")


def _mitigation_files(kernels: Path, mitigations: list[Mitigation]) -> dict[str, bytes]:
    files = {}
    names = kconfig = makefile = ""
    for mitigation in mitigations:
        names += f'{{ "{mitigation.name}", "{mitigation.v1}", "{mitigation.v4}" }},\n'
        if mitigation.sources:
            kconfig += f'config {_option(mitigation)}\n\tbool "{mitigation.name}"\n'
        for source in mitigation.sources:
            name = f"{mitigation.name}/{source}"
            files[name] = (kernels / name).read_bytes()
            if source.endswith(".c"):
                makefile += f"obj-$(CONFIG_{_option(mitigation)}) += {name[:-2]}.o\n"
    files |= {"names.h": names.encode(), "Kconfig": kconfig.encode(), "Makefile": makefile.encode()}
    return {f"{_MITIGATIONS}/{name}": content for name, content in files.items()}
