"""Sharing one cache among workloads, window by window, from forecasts of their miss curves."""
