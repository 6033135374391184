"""Using a saved model on other features."""
