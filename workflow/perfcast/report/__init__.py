"""Pages, figures and tables. They are made from stored tables alone."""
