"""Outside programs, and the code that perfcast compiles with them."""
