"""Models as networks: `loading.py` reads one into the types of `network.py`, and `edits.py` changes it."""
