"""Results, their metrics and statistics, and the pages and files that show them."""
