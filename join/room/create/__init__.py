"""Making a new room: its plan, its first text, and the wizard that asks for both."""
