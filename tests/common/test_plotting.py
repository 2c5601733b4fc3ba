import warnings

from matplotlib.figure import Figure

from cry_classifier.common.plotting import legible, png


def test_text_is_drawn_in_a_font_that_has_it_or_spelled_out():
    # Of Matplotlib's own fonts, only STIX has the circled letter. None has Japanese.
    title = legible("bébé Ⓐ 泣き声.wav")
    assert title.startswith("bébé Ⓐ ")
    figure = Figure()
    figure.subplots().set(title=title, yticks=[0], yticklabels=[title])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        png(figure)
