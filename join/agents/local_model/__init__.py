"""A model behind an OpenAI-compatible endpoint, as a member of a room."""
