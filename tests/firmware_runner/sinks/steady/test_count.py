from itertools import groupby

from kinegrove.firmware_runner.sinks.steady.count import SteadyCount


def changes(counts, rate=25):
    steady, values = SteadyCount(), []
    for index, count in enumerate(counts):
        steady.push(count, index / rate)
        values.append(steady.value)
    return [value for value, _ in groupby(values)]


def test_a_count_follows_what_lasts_and_not_what_flickers():
    assert changes([0] * 60 + [3] * 5 + [0] * 60 + [1] * 60 + [2, 1, 2] * 99 + [0] * 60) == [0, 1, 0]
    assert changes([0] + [1, 2] * 200) == [0, 1]
    assert changes([1, 1, 1, 0, 1, 1, 0, 1, 1], rate=1) == [1]
