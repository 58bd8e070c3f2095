"""Reading and writing ProtoJSON."""
