"""The lab's own results, which results/ stores: making them anew, and checking them."""
