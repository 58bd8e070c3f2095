"""Sources: databases, folders and recordings, whose entries are read as the records of a stream."""
