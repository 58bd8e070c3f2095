"""Links: the actions that follow a reference, and that list what refers to a thing."""
