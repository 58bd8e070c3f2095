"""Opening, saving and exporting, and changes that other programs make to an open file."""
