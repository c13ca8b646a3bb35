import pytest

from nmt.system.secrets import expand, redact, redact_all


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@example.org/a.tsv",
        "https://hunter2@example.org/a.tsv",
        "https://me:p%40ss%2Fhunter2@example.org:8443/a.tsv?dl=1",
        "https://example.org/a.tsv?token=hunter2&dl=1",
        "https://example.org/a.tsv?v=2&X-Amz-Signature=hunter2%2B",
        "https://example.org/a.tsv?x=hunter2hunter2",
    ],
)
def test_a_secret_becomes_a_variable_that_gives_the_address_back(url, monkeypatch):
    variables = {}
    hidden = redact(url, variables)
    assert "hunter2" not in hidden
    assert redact(hidden) == hidden
    assert redact_all(f'- {{url: "{url}"}}  # or {url}, once\n') == f'- {{url: "{hidden}"}}  # or {hidden}, once\n'
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert expand(hidden) == url


@pytest.mark.parametrize(
    "url",
    ["https://example.org/get.php?f=Europarl/v8/de-en.txt.zip&dl=1", "https://me:${PW}@example.org/a?token=$TOKEN"],
)
def test_an_address_without_a_literal_secret_stays(url):
    assert redact_all(url) == url
