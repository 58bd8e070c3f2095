"""The tree as lines of text, which `show` prints."""
