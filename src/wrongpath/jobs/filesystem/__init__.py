"""The files round a user's program in the guest: its own, its libraries, and the user's."""
