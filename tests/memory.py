import numpy as np

from kinegrove.edge.imaging.channels import ChannelReader


def array_bytes(snapshot):
    return sum(trace.size for trace in snapshot.traces if trace.domain == np.lib.tracemalloc_domain)


def watch_readers(monkeypatch):
    """A list that gets the `passing_bytes` of each reader of channels that is made from now on."""
    passing, make = [], ChannelReader.__init__
    monkeypatch.setattr(ChannelReader, "__init__", lambda it, grid: make(it, grid) or passing.append(it.passing_bytes))
    return passing
