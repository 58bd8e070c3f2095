"""A repeated field or a stream in the window, as rows and columns."""
