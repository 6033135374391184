"""Writing GeoPackages."""
