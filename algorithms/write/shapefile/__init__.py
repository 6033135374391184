"""Writing shapefiles."""
