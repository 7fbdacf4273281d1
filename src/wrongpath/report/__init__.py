"""Tables, figures and the page. They know a command only by its `View`."""
