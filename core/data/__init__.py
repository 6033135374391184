"""Features as the methods take them: numbers, categories and locations."""
