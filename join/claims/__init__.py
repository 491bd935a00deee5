"""Claims as a member makes and sees them. Their rules are in tailroom/claims.py."""
