"""How a document is read: its type, its containers, and the notices about them."""
