"""From a layer to arrays."""
