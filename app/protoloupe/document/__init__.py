"""An open document: its life, its saves and its journal."""
