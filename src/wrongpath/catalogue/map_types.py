"""What an object's BTF says of each of its maps."""

from wrongpath.formats import btf
from wrongpath.formats.objects.definitions import ARRAY_OF_MAPS, HASH_OF_MAPS, MAPS, SLOTS
from wrongpath.support.errors import BadInput, unknown

# From enum bpf_map_type.
PROGRAM_ARRAY = 3
ARRAYS = (2, 6, 14, 16)
TABLES = (1, 5, 9, 10, 11, 25)

INNER = ".inner"
"""After the name of a map of maps, this names its inner definition, as in libbpf."""


class MapTypes:
    def __init__(self, types: btf.Types) -> None:
        self._types = types
        self._maps = types.variables().get(MAPS, {})

    def check_name(self, name: str) -> None:
        if name not in self._maps:
            raise unknown("map", name, self._maps)

    def check_fits(self, name: str, outer: str) -> None:
        """Linux checks the rest."""
        self.check_name(name)

        def shape(of: str) -> list[int]:
            sizes = [self._types.size(self.part(of, part)) for part in ("key", "value")]
            return [self.number(of, "type"), *sizes]

        if shape(name) != shape(outer + INNER):
            raise BadInput(
                f"map {name} differs from the inner definition of {outer} in its type, or in the "
                "size of its keys or values"
            )

    def definition(self, name: str) -> dict[str, btf.Type]:
        """What each member of libbpf's definition of a map points to."""
        if name.endswith(INNER):
            return self.inner_definition(name.removesuffix(INNER))
        self.check_name(name)
        return self._members(self._maps[name])

    def inner_definition(self, name: str) -> dict[str, btf.Type]:
        if self.number(name, "type") not in (ARRAY_OF_MAPS, HASH_OF_MAPS):
            raise BadInput(f"map {name} is no map of maps")
        pointer = self.definition(name).get(SLOTS)
        if pointer is None or pointer["kind"] != "PTR":
            raise BadInput(f"map {name} has no inner definition: give it __array(values, ...)")
        return self._members(self._types.inner(pointer))

    def number(self, name: str, member: str) -> int:
        return int(self.definition(name).get(member, {}).get("nr_elems", 0))

    def part(self, name: str, part: str) -> btf.Type:
        """The type of its key or its value."""
        untyped = {"kind": "BYTES", "size": self.number(name, f"{part}_size")}
        return self.definition(name).get(part, untyped)

    def _members(self, definition: btf.Type) -> dict[str, btf.Type]:
        types = self._types
        return {
            member["name"]: types.inner(types.plain(types.inner(member)))
            for member in types.plain(definition).get("members", ())
        }
