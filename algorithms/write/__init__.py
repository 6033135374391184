"""From result columns to layers, tables and files."""
