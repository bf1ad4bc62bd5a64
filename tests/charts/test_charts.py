"""A chart's order, description and bars agree."""

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logbook import apply, write

import tfstats
from tfstats import charts
from tfstats.analysis.statistics import wilson
from tfstats.pages import Investigation, Week


def test_charts_take_an_axes_and_keep_versions_in_order(sample):
    _, ax = plt.subplots()
    table = tfstats.frequency(sample, ["provider", "provider_version"])
    assert charts.bars(table[table["provider"] == "hashicorp/aws"], ax=ax) is ax
    versions = [label.get_text().split(maxsplit=1)[1] for label in ax.get_yticklabels()]
    assert versions == ["4.67.0", "5.31.0", "5.100.0", "6.46.0"]
    with pytest.raises(tfstats.TfstatsError, match="needs a frequency table with week"):
        charts.weeks(table)


def test_a_chart_of_many_long_names_stays_legible(tmp_path):
    for number in range(200):
        write(
            tmp_path,
            f"{number}.log",
            apply(number % 3 == 0),
            workspace=f"{'long-name/' * 20}{number}",
        )
    ax = charts.bars(tfstats.frequency(tfstats.load(tmp_path), "workspace"))
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert "53 more" in ax.get_xlabel()
    assert ax.get_position().width > 0.3
    assert all(box.x0 >= 0 and box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.fixture(autouse=True)
def closing_figures():
    yield
    plt.close("all")


def rates_of(counts, *by):
    """A frequency table of (keys…, affected, applies)."""
    table = pd.DataFrame(counts, columns=[*by, "affected", "applies"])
    low, high = wilson(table["affected"], table["applies"])
    return table.assign(rate=table["affected"] / table["applies"], low=low, high=high)


def names_in(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


shares = st.integers(1, 200).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@settings(max_examples=15)
@given(st.lists(shares, min_size=1, max_size=8))
def test_the_description_names_the_first_bar_which_is_the_longest(counts):
    counts = [(1, 5), *counts]
    ax = charts.bars(rates_of([(f"w{n}", *pair) for n, pair in enumerate(counts)], "workspace"))
    lengths = [bar.get_width() for bar in ax.containers[0]]
    solid = [
        length
        for length, name in zip(lengths, names_in(ax), strict=True)
        if counts[int(name[1:])][1] >= 5
    ]
    assert solid == sorted(solid, reverse=True)
    assert ax.figure.description.startswith(f"By workspace: {names_in(ax)[0]},")
    plt.close(ax.figure)


def test_one_of_one_does_not_lead_and_is_paler():
    ax = charts.bars(rates_of([("a", 1, 1), ("b", 2, 20), ("c", 4, 40), ("d", 9, 900)], "provider"))
    assert len({bar.get_facecolor() for bar in ax.containers[0]}) == 2
    assert names_in(ax) == ["c", "b", "d", "a"]


def test_a_clean_group_never_takes_the_place_of_a_failing_one():
    clean = [("big", f"1.{n}.0", 0, 500) for n in range(20)]
    table = rates_of([*clean, ("small", "2.0.0", 1, 2)], "provider", "provider_version")
    assert "small 2.0.0" in names_in(charts.bars(table, most=3))


def test_nothing_but_zeros_becomes_a_sentence():
    for ax in (
        charts.bars(rates_of([("a", 0, 9)], "provider")),
        charts.weeks(rates_of([("2026-W10", 0, 9)], "week")),
    ):
        data, _ = ax.figure.bundle()
        assert "image/png" not in data
        assert "9" in data["text/plain"]


def test_the_heat_map_keeps_providers_of_one_short_name_apart():
    counts = [("tags", "acme/aws", "1.0.0", 3, 10), ("tags", "hashicorp/aws", "1.0.0", 7, 10)]
    ax = charts.heat_map(rates_of(counts, "attribute", "provider", "provider_version"))
    written = {text.get_text() for text in ax.texts}
    assert {"acme/aws", "30%\n3/10", "hashicorp/aws", "70%\n7/10"} <= written


def test_the_timeline_counts_undated_applies(recorded_history):
    found = Investigation(recorded_history)
    ax = charts.timeline(found.applies)
    assert f"{found.total.affected} of {found.total.applies} applies" in ax.figure.description
    assert "undated applies" in ax.get_xlabel()


def test_a_failing_version_stands_beside_its_clean_neighbours():
    counts = [("a", f"1.{n}.0", 3 * (n == 4), 10 + n) for n in range(9)]
    table = rates_of([*counts, ("a", None, 0, 900)], "provider", "provider_version")
    assert names_in(charts.bars(table, most=3)) == ["a 1.3.0", "a 1.4.0", "a 1.5.0"]


def test_intervals_are_drawn_on_request():
    table = rates_of([("2026-W10", 1, 9), ("2026-W11", 2, 9)], "week")
    for chart in (charts.bars, charts.weeks):
        assert [len(chart(table, intervals=asked).collections) for asked in (False, True)] == [0, 1]


def test_one_bar_is_a_sentence():
    data, _ = charts.bars(rates_of([("a", 2, 9)], "provider")).figure.bundle()
    assert "image/png" not in data
    assert "2 of 9" in data["text/plain"]


def test_the_stacked_weeks_add_up_to_the_failed_applies(sample):
    ax = charts.weeks(Week(sample).by_week(26))
    heights = pd.Series(
        [bar.get_height() for bar in ax.patches], [round(bar.get_center()[0]) for bar in ax.patches]
    )
    expected = tfstats.frequency(sample, "week").dropna(subset="week")["affected"]
    assert heights.groupby(level=0).sum().tolist() == expected.tolist()
