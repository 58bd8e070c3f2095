"""What is really code in each model format. A `[model]` table names its module here, which has a `reader_for`."""
