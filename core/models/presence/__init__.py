"""Where something is likely to be found, from sightings alone."""
