"""What a measurement read and ran, and whether all of that is still the same."""
