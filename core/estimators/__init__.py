"""scikit-learn estimators over the learners and K-Means, for use in a `Pipeline` or a grid search."""
