"""What the algorithms' dialogs share."""
