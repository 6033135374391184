"""What the linear models share: terms, the design matrix and the coefficient tables."""
