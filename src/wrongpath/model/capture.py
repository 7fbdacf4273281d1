"""What became of the frames of a capture."""

from wrongpath.model.record import Fields

MAX_FRAMES = 8192
MAX_FRAME_BYTES = 2048
"""Both are as much as the lab driver takes."""


class Capture(Fields):
    """Each frame is either taken, or counted under one cause."""

    frames: int
    """in the file: the sum of `taken` and the six causes that follow it"""
    is_whole: bool = True
    """false if the file has still more, which were not read"""
    taken: int
    """those that the runs take in turn"""
    past_limit: int = 0
    """left out, since they follow the last of as many as the lab takes"""
    oversized: int = 0
    """left out, since they are too long"""
    short: int = 0
    """left out, since they lack a whole link-layer header"""
    other_link: int = 0
    """left out for their link type"""
    other_protocol: int = 0
    """left out, since Ethernet does not carry their protocol"""
    unfinished: int = 0
    """1 if the file ends in the middle of a record"""
    link_types: str = ""
    """the names of up to four of the link types in `other_link`"""
    new_header: int = 0
    """taken, with an Ethernet header that the lab made up"""
    padded: int = 0
    """taken, with zeros in place of the bytes that the capture cut off"""

    def left_out(self) -> str:
        """Those that cannot be replayed, by cause."""
        return _counted(
            (self.oversized, f"of over {MAX_FRAME_BYTES:,} bytes (GRO, TSO or jumbo frames)"),
            (self.short, "without a whole link-layer header"),
            (self.other_link, f"of another link type ({self.link_types})"),
            (self.other_protocol, "of a protocol that Ethernet does not carry"),
            (self.unfinished, "unfinished at the end of the file"),
        )

    def notes(self) -> list[str]:
        """There are none if the whole file is replayed as it is."""
        total = f"{'' if self.is_whole else 'more than '}{self.frames:,}"
        notes = []
        if self.past_limit or not self.is_whole:
            notes.append(
                f"of {total} frames, the lab takes the first {self.taken:,} that it can replay"
            )
        if causes := self.left_out():
            among = self.frames - self.past_limit
            which = f"the first {among:,}" if self.past_limit else f"{among:,}"
            notes.append(f"frames left out, {among - self.taken:,} of {which}: {causes}")
        if changes := _counted(
            (self.new_header, "with a made-up Ethernet header"),
            (self.padded, "with zeros for the bytes that the capture cut off"),
        ):
            notes.append(f"frames changed, of {self.taken:,} taken: {changes}")
        return [f"--packets: {note}" for note in notes]


def _counted(*causes: tuple[int, str]) -> str:
    return "; ".join(f"{count:,} {words}" for count, words in causes if count)
