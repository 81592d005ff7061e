"""Where a run was measured, how noisy its timings are, and what a selector loses on another machine."""
