"""What the classifiers share: design, balancing, fitting, validation and the model."""
