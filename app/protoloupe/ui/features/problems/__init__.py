"""The list of a document's problems."""
