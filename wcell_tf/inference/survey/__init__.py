"""What measured frames tell. Stages act on it."""
