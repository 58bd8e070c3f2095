"""Recorded calls: what HAR files and packet captures share, and the reader of HAR."""
