from dataclasses import replace
from xml.etree import ElementTree

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from pykeen_group import InputError
from pykeen_group.workflows.plots import plot_forecast, save_figure
from pykeen_group.workflows.plots.forecast import MAX_PARTNERS
from support.forecasts import build_bridges, build_markup_authorships, get_forecast, run_quick_forecast


def list_texts(figure):
    return [text for text in figure.axes[0].texts if text.get_text()]


@pytest.mark.parametrize("words", ["Very Long Names ", "W" * 16])
def test_long_names_stay_apart_and_inside_the_figure(words):
    group_names = {f"I{index}": rf"The $\unknown$ Institute {index} of " + words * 12 for index in range(50)}
    member_names = {f"R{index}": f"Dr $_{index}^$ {words}" * 3 for index in range(300)}
    forecaster = replace(get_forecast().forecaster, group_names=group_names, member_names=member_names)
    figure = plot_forecast(forecaster.forecast("I0", top=49, include_known=True))
    FigureCanvasAgg(figure).draw()
    texts = list_texts(figure)
    assert sum(r"$\unknown$" in text.get_text() for text in texts) == MAX_PARTNERS + 1
    assert any(text.get_text().startswith("Dr $_") for text in texts)
    boxes = [text.get_window_extent() for text in texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_each_partners_strongest_bridge_is_drawn_with_its_last_year():
    result = get_forecast().forecaster.forecast("I0", top=MAX_PARTNERS, include_known=True)
    rows = [(row, f"M{row}.{index}", "other", 2012, 2013, True) for row in result.table.index for index in range(3)]
    figure = plot_forecast(replace(result, bridges=build_bridges(rows)))
    assert {f"M{row}.0 (2012)" for row in result.table.index} <= {text.get_text() for text in list_texts(figure)}


def test_a_former_member_is_drawn_with_the_partner():
    result = get_forecast().forecaster.forecast("I0", top=2)
    bridges = build_bridges([(0, "Ann", "Ann", 2012, 2021, False), (1, "Bob", "Bob", 2021, 2012, False)])
    texts = {text.get_text() for text in list_texts(plot_forecast(replace(result, bridges=bridges)))}
    assert {"through Ann, who has moved there", "through Bob, who has moved here", "Bob (2021)"} <= texts
    assert "Ann (2012)" not in texts


def test_the_plot_states_its_filter_and_marks_existing_partners():
    forecaster = get_forecast("ResourceAllocation").forecaster
    result = forecaster.forecast("I30", top=20, where="type!=company", include_known=True)
    text = " ".join(text.get_text() for text in list_texts(plot_forecast(result))).replace("\n", " ")
    assert "Likely partners in 2022-2023, where type!=company" in text
    assert "without the filter" in text
    assert 0 < text.count("(existing partner)") == result.table["known"].sum() < len(result.table)


def test_control_characters_give_valid_svg(tmp_path):
    save_figure(plot_forecast(run_quick_forecast(build_markup_authorships(), group="007")), tmp_path / "f.svg")
    assert ElementTree.parse(tmp_path / "f.svg").getroot().tag.endswith("svg")


def test_the_plot_needs_one_group():
    with pytest.raises(InputError, match="one group"):
        plot_forecast(get_forecast())
