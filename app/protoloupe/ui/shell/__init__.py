"""The main window and a document's tab, which put the features together."""
