"""The networks. A new one is a file here that defines one Network, and a line in NETWORKS in forecast/settings.py."""

from importlib import import_module

from perfcast.errors import PerfcastError
from perfcast.forecast.networks.network import Network


def network_class(name: str) -> type[Network]:
    """The Network that <name>.py defines. It is imported by name, so an edit to one network retrains no other."""
    module = import_module(f"{__name__}.{name}")
    defined = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Network) and value.__module__ == module.__name__
    ]
    if len(defined) != 1:
        raise PerfcastError(f"networks/{name}.py defines {len(defined)} subclasses of Network: it must define one")
    return defined[0]
