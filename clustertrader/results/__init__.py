"""What runs found, as numbers and sentences. Nothing here draws or writes a file."""
