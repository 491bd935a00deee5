"""The route through a shared folder. Each machine writes its own files, and reads the others."""
