"""SAR Classify: the learner, its formula and its report, around a numerical kernel."""
