"""Reading and writing text format."""
