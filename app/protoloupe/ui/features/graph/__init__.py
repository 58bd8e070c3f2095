"""A model as a network: the Graph view, and the edits that know the graph."""
