"""The drawing of a model's graph, with no Qt: what each card says, where it lies, and the picture as SVG."""
