"""Numbers as a target: their predictions, scores and report."""
