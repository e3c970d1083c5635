"""The SQLite file of an account, and the records that it holds."""
