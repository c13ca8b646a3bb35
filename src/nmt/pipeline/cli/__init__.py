"""The commands that make, train and manage projects."""
