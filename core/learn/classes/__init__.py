"""Classes as a target: their predictions, scores, balancing and report."""
