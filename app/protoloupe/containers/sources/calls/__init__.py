"""Recorded calls: what HAR files, packet captures and gRPC's binary log share, and the readers of HAR and that log."""
