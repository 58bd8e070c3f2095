"""The Find box in the top row, and the pane of results with Replace All."""
