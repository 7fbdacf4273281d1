"""Captures, as tcpdump and Wireshark write them, and the frames of them that can be replayed."""
