"""One run of an algorithm: its parameters, inputs, destinations and staged files."""
