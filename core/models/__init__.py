"""The learners, each with its formula and its part of the report."""
