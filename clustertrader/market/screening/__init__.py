"""Rules that set bad prices aside. Each reads a session and earlier ones only."""
