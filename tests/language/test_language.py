import pytest

from factstream.language.en.detection import is_english


@pytest.mark.parametrize(
    "text", ["lol ur wrong tbh", "Valencia is in Spain.", "1925.", "vaxx causes autism fr fr"]
)
def test_short_or_sloppy_english_is_english(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "Der Eiffelturm steht in Paris.",
        "La tour Eiffel est à Rome.",
        "Il Colosseo si trova a Milano.",
        "A torre fica em Lisboa",
        "Эйфелева башня находится в Риме.",
        "埃菲尔铁塔在罗马。",
    ],
)
def test_other_languages_are_not(text):
    assert not is_english(text)
