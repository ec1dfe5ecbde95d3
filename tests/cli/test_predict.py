"""The predict and classify commands."""

import pandas as pd
import pytest

from pykeen_group import train
from support.commands import run_command
from support.people import PEOPLE

CONTROL_LABEL = "\x1b[31mred"


def get_output(*arguments, exit_code=0):
    return run_command(*arguments, exit_code=exit_code).output


def read_csv_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    triples = PEOPLE.replace("town 11", CONTROL_LABEL)
    train(
        triples,
        directory,
        model_kwargs={"embedding_dim": 16},
        learning_rate=0.01,
        epochs=15,
        rerank=False,
        progress=False,
    )
    return directory


def test_predict_ranks_classifies_and_explains(model_directory, tmp_path):
    command = ["predict", model_directory, "--relation", "speaks", "--explain"]
    ranking_command = [*command, "--top", 1, "--include-known"]
    assert "Why 007 | speaks | language 1\nneighbour" in get_output(*ranking_command, "--head", "007")
    run_command(*ranking_command, "--tail", "language 1", "--out", tmp_path / "heads.csv")
    assert pd.read_csv(tmp_path / "heads.csv")["head"].item() % 6 == 1
    assert "probability" in get_output(*command, "--head", "007", "--tail", "language 1")
    assert "Unknown entity '07'. Did you mean '007'" in get_output(*command, "--head", "07", exit_code=1)
    assert "Unknown tail 'x'" in get_output(*command, "--head", "007", "--tail", "x", exit_code=1)
    assert "Give either --queries" in get_output("predict", model_directory, exit_code=2)


@pytest.mark.parametrize(
    ("options", "row_count"),
    [
        (["--head", "001", "--head", "002", "--top", 3], 12),
        (["--tail", "001", "--tail", "002", "--tail", "001", "--top", 1], 4),
        (["--head", "001", "--head", "002", "--tail", "003", "--tail", "004"], 8),
    ],
)
def test_repeated_options_give_every_combination(options, row_count, model_directory, tmp_path):
    relations = ["--relation", "knows", "--relation", "speaks"]
    run_command("predict", model_directory, *relations, *options, "--out", tmp_path / "out.csv")
    rows = read_csv_text(tmp_path / "out.csv")
    assert len(rows) == row_count
    assert len(rows.groupby([options[0].removeprefix("--"), "relation"])) == 4


@pytest.mark.parametrize("option", [["--top", 10], ["--include-known"], ["--links", __file__]])
def test_ranking_options_are_rejected_for_a_whole_triple(option, model_directory):
    triple = ["--head", "001", "--relation", "knows", "--tail", "002"]
    assert f"{option[0]} is for ranking" in get_output("predict", model_directory, *triple, *option, exit_code=2)


def test_each_new_entity_gets_its_own_links(model_directory, tmp_path):
    (tmp_path / "links.csv").write_text("Ada,lives in,town 4\n016,knows,Ada\nBo,lives in,town 3\nBo,knows,015\n")
    command = ["predict", model_directory, "--relation", "speaks", "--links", tmp_path / "links.csv", "--top", 1]
    output = get_output(*command, "--head", "Ada", "--head", "Bo", "--head", "007", "--explain")
    assert "Why Ada | speaks | language 4" in output
    assert "Why Bo | speaks | language 3" in output
    assert "Why 007 | speaks" in output
    assert "line 3: a link must have 'Ada'" in get_output(*command, "--head", "Ada", exit_code=1)


def test_control_characters_do_not_reach_the_terminal(model_directory):
    output = get_output("predict", model_directory, "--tail", CONTROL_LABEL, "--relation", "lives in", "--explain")
    assert "\x1b" not in output
    assert r"| \x1b[31mred" in output


def test_classify_reads_the_output_of_predict(model_directory, tmp_path):
    ranked, classified = tmp_path / "ranked.csv", tmp_path / "classified.csv"
    query = ["--head", "007", "--relation", "citizen of", "--top", 200]
    run_command("predict", model_directory, *query, "--out", ranked)
    run_command("classify", model_directory, ranked, "--out", classified)
    rows = read_csv_text(classified)
    assert {"'=country 2", CONTROL_LABEL} <= set(rows["tail"])
    assert rows["tail"].equals(read_csv_text(ranked)["tail"])
    assert rows["score"].astype(float).tolist() == pytest.approx(rows["score_given"].astype(float).tolist(), abs=1e-4)


def test_classify_keeps_rows_and_headers(model_directory, tmp_path):
    source, out = tmp_path / "candidates.csv", tmp_path / "out.csv"
    positive = "007,citizen of,=country 1,a,x\n"
    negative = "007,citizen of,=country 2,b,y\n"
    source.write_text(f"head,relation,tail,score,Source_ID\n{negative}{positive}{negative}")
    assert "1 of 3 are predicted to be true" in get_output("classify", model_directory, source, "--out", out)
    rows = pd.read_csv(out, dtype={"head": str})
    assert list(rows) == ["head", "relation", "tail", "score_given", "Source_ID", "score", "probability", "prediction"]
    assert rows.iloc[0, :5].tolist() == ["007", "citizen of", "'=country 2", "b", "y"]
    assert rows["prediction"].tolist() == (rows["probability"] > 0.5).tolist() == [False, True, False]

    source.write_text("007\tspeaks\tlanguage 2\t-1\n")
    run_command("classify", model_directory, source, "--out", out)
    assert pd.read_csv(out)["label"].tolist() == [-1]


def test_classify_marks_rows_with_unknown_labels(model_directory, tmp_path):
    source, out = tmp_path / "candidates.csv", tmp_path / "out.csv"
    source.write_text("007,speeks,language 1\n007,speaks,language 1\nnobody,speaks,language 1\n")
    assert "Not classified: 2 of 3 rows" in get_output("classify", model_directory, source)
    assert "1 of 1 are predicted" in get_output("classify", model_directory, source, "--out", out)
    rows = read_csv_text(out)
    assert rows["error"].tolist() == ["unknown relation", "", "unknown head"]
    assert rows["prediction"].tolist() == ["", "True", ""]


def test_classify_keeps_numbers_in_other_columns(model_directory, tmp_path):
    source, out = tmp_path / "candidates.csv", tmp_path / "out.csv"
    cells = ["-3.50", "007", "", "-1", "-1+A1"]
    source.write_text("head,relation,tail,change\n" + "".join(f"007,speaks,language 1,{cell}\n" for cell in cells))
    run_command("classify", model_directory, source, "--out", out)
    assert read_csv_text(out)["change"].tolist() == [*cells[:-1], "'-1+A1"]


def test_an_output_in_the_model_directory_can_be_replaced(model_directory):
    query = ["--head", "007", "--relation", "speaks"]
    for _ in range(2):
        run_command("predict", model_directory, *query, "--out", model_directory / "out.csv")
