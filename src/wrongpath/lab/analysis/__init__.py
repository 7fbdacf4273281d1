"""What the commands' analyses share. Nothing here runs anything."""
