"""Numbers as people really keep them: as text, with codes for no data, and in other units."""
