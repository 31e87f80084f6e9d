import json

import pytest


@pytest.fixture
def files(cli, tmp_path):
    data, model = tmp_path / "rows.csv", tmp_path / "model.lid"
    lines = (f"{i % 50 + 20 * (i % 3 == 0)},{'ill' if i % 3 == 0 else 'well'}" for i in range(150))
    data.write_text("\n".join(["age,label", *lines]))
    cli("train", data, "-o", model, "--positive", "ill")
    return model, data


def test_a_card_as_text_json_and_a_page(cli, files, tmp_path):
    assert "Points card for class ill" in cli("inspect", *files, "--card").stdout
    page = tmp_path / "card.html"
    card = json.loads(cli("inspect", *files, "--card", "--json", "-o", page).stdout)
    assert f"{card['estimate']['auc']:.3f}" in page.read_text("utf-8")
    assert "labelled rows" in cli.refusal("inspect", files[0], "--card")
    assert "--card" in cli.refusal("inspect", *files, "-o", page)


def test_a_matrix_keeps_the_positive_sign(cli, files):
    matrix = cli.table("explain", *files, "--by-column")
    assert list(matrix) == ["(baseline)", "age"]
    assert matrix == cli.table("explain", *files, "--by-column", "--toward", "ill")
    assert set(cli.table("explain", *files, "--toward", "well")["label"]) == {"well"}
    assert "--by-column gives" in cli.refusal("explain", *files, "--by-column", "--top", 2)
