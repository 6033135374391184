"""The pipeline that every learner goes through: features, target, learner, formula, model."""
