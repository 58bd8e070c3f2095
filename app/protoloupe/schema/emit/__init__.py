"""Writing schemas out, as .proto files or descriptor sets."""
