"""What every part uses: array types, errors, limits, optional libraries, progress and threads."""
