"""Containers that compress: gzip, zlib, deflate, zstd, Snappy, LZ4, Brotli, xz and bzip2."""
