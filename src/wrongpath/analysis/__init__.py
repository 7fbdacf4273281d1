"""From what the guest and the engine observed to measurements. Nothing here runs anything."""
