"""The rates alone of each series that perfcast reads from some files."""

from perfcast.forecast.sources import read_sources


def read_rates(*arguments, **options):
    return {name: source.rates for name, source in read_sources(*arguments, **options).items()}
