"""A selector's tree as source code with no dependency."""
