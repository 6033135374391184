"""One set of models of the same inputs."""
