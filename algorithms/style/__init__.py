"""How the results look on the map."""
