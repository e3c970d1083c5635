"""Pages, charts and files. The public result classes here add rendering to the numbers of `results`."""
