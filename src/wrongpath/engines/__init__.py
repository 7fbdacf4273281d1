"""The simulators that run a guest, behind one interface."""
