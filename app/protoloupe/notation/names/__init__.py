"""The names in a text: sampling them, completing one, and making a message type of them."""
