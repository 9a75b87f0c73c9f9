"""A list split into groups, each with a rule that a person can read and a database can run."""
