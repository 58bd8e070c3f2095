"""Two documents side by side, or one beside its saved state."""
