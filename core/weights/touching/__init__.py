"""Which features touch: shapes by their outlines, and points by their Voronoi cells."""
