"""The bundled formats, a folder for each, and their index."""
