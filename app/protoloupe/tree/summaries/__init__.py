"""The window's one-line summaries: by the catalogue's templates, or else from names and first values.

`line.summary_line` is the entry. What the commands print comes from `tree/summary.py`, and never uses a template.
"""
