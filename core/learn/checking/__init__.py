"""Finding out how good a model is, and how sure its estimates are."""
