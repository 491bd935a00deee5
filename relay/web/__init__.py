"""The web page: its files, and the calls that it makes."""
