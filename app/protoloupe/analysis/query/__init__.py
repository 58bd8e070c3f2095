"""SQL over the elements of a list. DuckDB runs it, on columns that `bulk.columns` reads."""
