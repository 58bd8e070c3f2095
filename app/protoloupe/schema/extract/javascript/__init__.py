"""Readers of generated JavaScript and TypeScript that embeds no descriptor: one for each generator."""
