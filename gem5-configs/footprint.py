"""The accesses to caches and TLBs, as a hash for each block of them. One block can be listed."""

import hashlib
from typing import Any

_BLOCK_ACCESSES = 4096


class Footprint:
    def __init__(self, listed_block: int | None) -> None:
        self.listed: list[dict[str, Any]] = []
        self._listed_block = listed_block
        self._block: list[tuple[str, int]] = []
        self._hash = hashlib.blake2b(digest_size=8)
        self._hashes: list[str] = []

    def add(self, structure: str, address: int, pc: int) -> None:
        if self._listed_block == len(self._hashes):
            self.listed.append({"structure": structure, "address": address, "pc": pc})
        self._block.append((structure, address))
        if len(self._block) == _BLOCK_ACCESSES:
            self._end_block()

    def finish(self) -> list[str]:
        """The running hash at the end of each block. The last block is not full."""
        self._end_block()
        return self._hashes

    def _end_block(self) -> None:
        self._hash.update(repr(self._block).encode())
        self._hashes.append(self._hash.hexdigest())
        self._block = []
