"""What a workload's reference imports: `Case`, and `packets` to build its inputs."""

from wrongpath.guest import packets
from wrongpath.guest.case import Case

__all__ = ["Case", "packets"]
