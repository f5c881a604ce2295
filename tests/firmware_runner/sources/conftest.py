import pytest

from kinegrove.firmware_runner.sources.opening import live_source


@pytest.fixture
def watch():
    """Opens sources that drop nothing for lateness, and closes them afterwards."""
    opened = []

    def start(source, **options):
        opened.append(live_source(str(source), **{"grey": True, "patience": 60.0, **options}))
        opened[-1].open()
        return opened[-1]

    yield start
    for source in opened:
        source.close()
