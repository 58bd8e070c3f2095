"""One draft schema for many samples: finding a file's siblings, and changing the draft's fields."""
