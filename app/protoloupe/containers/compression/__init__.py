"""Containers that compress: gzip, zlib and zstd."""
