"""Methods that find the features that do not fit, each with its report."""
