"""Edit actions: adding, removing, the clipboard, editing as text, and the list of changes."""
