"""Size breakdown: bytes and counts for each field path, and the largest single elements of one."""
