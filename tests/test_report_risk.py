"""The report's headline suits the model's job, and its verdict on risks is true."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score
from test_report import fitted, folder, in_browser, patients, run, told, words  # noqa: F401

from lidstone import NaiveBayes


def halves(rows):
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    return rows[: len(rows) * 7 // 10], rows[len(rows) * 7 // 10 :]


def section(name):
    page = Path("report.html").read_text("utf-8")
    return words(re.search(f'<section id="{name}">(.*?)</section>', page, re.S)[1])


def headline():
    return words(re.search("<h2>(.*?)</h2>", Path("report.html").read_text("utf-8"))[1])


def cohort(seed, rows=6000):
    """Made-up rows, of which about 7% are cases."""
    random = np.random.default_rng(seed)
    ill = random.random(rows) < 0.07
    return pl.DataFrame(
        {
            "dose": ill + random.normal(size=rows),
            "ward": random.choice(["north", "south"], rows),
            "label": np.where(ill, "ill", "well"),
        }
    )


def thinned(rows, label, case):
    return rows.filter((pl.col(label) != case) | (pl.int_range(pl.len()) % 3 == 0))


def test_nafld_with_fewer_deaths_than_predicted(data):
    old, new = halves(pl.read_csv(data / "nafld/nafld.csv"))
    model, fewer = NaiveBayes().fit(old, "status"), thinned(new, "status", 1)
    assert "too high" not in section_of(model, new, "status", "verdict")
    text, risk = told(model, fewer, "status", by="male"), model.predict_proba(fewer)[:, 1]
    assert "face value" not in text and "look honest" not in text
    assert headline().endswith("but its risks of “1” are too high.")
    deaths = fewer["status"].sum()
    assert f"add up to {risk.sum():.0f} rows of “1”, and there are {deaths}." in text
    assert f"{deaths / risk.sum():.2f} “1” rows for each one predicted" in text
    assert f"{brier_score_loss(fewer['status'], risk):.3f} is the mean squared error" in text
    lacking = fewer.filter(pl.col("bmi").is_null())["status"]
    counts = rf"Missing bmi {(lacking == 0).sum():,} \S+ {lacking.sum()} \S+ {len(lacking):,} "
    assert re.search(counts, section("rows"))
    in_browser(Path("report.html").read_text("utf-8"))


def section_of(model, rows, label, name, **options):
    told(model, rows, label, **options)
    return section(name)


@pytest.mark.parametrize("positive", [None, "bad"])
def test_lending_club_is_better_than_guessing(data, positive):
    old, new = halves(pl.read_csv(data / "lending-club/lending-club.csv"))
    model = NaiveBayes().fit(old, "Class")
    text = told(model, new, "Class", positive=positive)
    auc = roc_auc_score(new["Class"] == "bad", model.predict_proba(new)[:, 0])
    assert auc > 0.7 and headline().startswith(
        f"The model ranks rows by risk with an AUC of {auc:.2f}"
    )
    assert "than guessing" not in text and "It tells the classes apart." in text
    assert ("the commoner class" in text) == (positive is None)


@pytest.mark.parametrize("parameters", [{"min_confidence": 0.99}, {"min_precision": 0.98}])
def test_a_router_is_judged_on_what_it_routes(data, parameters):
    old, new = (pl.read_parquet(data / f"banking77/{part}.parquet") for part in ("train", "test"))
    model = NaiveBayes(**parameters).fit(old, "label")
    text, said = told(model, new), model.predict(new)
    routed = np.isin(said, model.classes_)
    right = (said == new["label"].to_numpy())[routed].mean()
    expected = (
        f"The model answers {routed.mean():.1%} of rows, and is right on {right:.1%} of those."
    )
    assert headline() == expected
    assert f"{right * routed.mean():.1%}" not in section("verdict")
    assert "“unsure” counts as a miss" in section("quality")
    assert ("target of 98% precision" in text) == ("min_precision" in parameters)


@pytest.mark.parametrize("positive", ["ill", "well"])
def test_risks_are_judged_on_the_rarer_class_whichever_is_positive(positive):
    model, new = fitted(cohort(0)), cohort(1)
    assert "Its probabilities" in section_of(model, new, "label", "verdict", positive=positive)
    assert "but" not in headline()
    text = told(model, thinned(new, "label", "ill"), positive=positive)
    assert headline().endswith("its risks of “ill” are too high.") and "right prior" in text
    told(model, thinned(new, "label", "well"), positive=positive)
    assert headline().endswith("its risks of “ill” are too low.")


def test_a_risk_model_that_ranks_worse_than_training_expected():
    model, new = fitted(cohort(0)), cohort(1)
    assert "than expected" not in told(model, new)
    blurred = new.with_columns(pl.col("dose") + np.random.default_rng(2).normal(0, 2, new.height))
    assert "score worse than expected. Training expected an AUC of 0.7" in told(model, blurred)


def test_subgroups_with_several_labels_to_a_row():
    rows = pl.DataFrame({"note": ["red hat", "red", "hat", "blue hat"] * 30})
    rows = rows.with_columns(label=pl.col("note").str.split(" "))
    text = section_of(fitted(rows), rows, "label", "subgroups", by=["east", "west", "west"] * 40)
    assert "Precision Recall Micro F1 east 40 " in text and "west 80 " in text


def test_a_target_is_met_missed_or_declined():
    model, new = fitted(cohort(0), min_sensitivity=0.9, positive="ill"), cohort(1)
    text = told(model, new)
    caught = (model.predict(new.filter(label="ill")) == "ill").mean()
    assert headline().startswith(f"The model finds {caught:.1%} of “ill” rows, and clears")
    assert "The target of 90% sensitivity was met on these rows." in text
    assert "guessing" not in section("verdict") and "Set by the costs" not in text
    told(model, new.with_columns(pl.col("dose") - 1))
    assert headline() == "The target of 90% sensitivity was missed on these rows."
    assert "cannot test the target" in told(model, new.filter(label="well"))
    assert "only new ones can test it" in told(model, cohort(0))
    told(fitted(cohort(0, 200), min_sensitivity=0.99, positive="ill"), new)
    assert headline() == "The target of 99% sensitivity cannot be promised."


def test_likelihood_ratios_are_those_of_the_answers():
    model, new = fitted(patients(0)), patients(1)
    text = section_of(model, new, "label", "quality", positive="ill")
    hit, alarm = ((model.predict(new.filter(label=k)) == "ill").mean() for k in ("ill", "well"))
    assert f"An alarm multiplies the odds by this {hit / alarm:.2f} (" in text
    assert f"cleared multiplies the odds by this {(1 - hit) / (1 - alarm):.2f} (" in text


def test_subgroups_by_name_by_values_and_on_the_command():
    model, new = fitted(cohort(0)), cohort(1).with_columns(site=pl.int_range(6000) % 2)
    new = new.with_columns(site=pl.format("<i id=x>{}", "site"))
    text = section_of(model, new, "label", "subgroups", by="site")
    for (site,), rows in new.group_by("site"):
        auc = roc_auc_score(rows["label"], model.predict_proba(rows.drop("site"))[:, 1])
        assert f"{site} 3,000 {auc:.2f} (" in text
    in_browser(Path("report.html").read_text("utf-8"))
    listed = section_of(model, new.drop("site"), "label", "subgroups", by=new["site"].to_list())
    assert listed.split("Group")[1] == text.split("Group")[1]
    model.save("risk.lid")
    new.write_csv("new.csv")
    run("risk.lid", "new.csv", "--by", "site")
    assert section("subgroups") == text
    assert "nowhere" in run("risk.lid", "new.csv", "--by", "nowhere", code=1).stderr


def test_subgroups_of_the_training_rows():
    rows = cohort(0)
    text = section_of(fitted(rows), rows, "label", "subgroups", by="ward")
    assert "trained on" in section("verdict")
    assert f"north {rows.filter(ward='north').height:,} " in text


def test_drift_is_on_the_page_even_after_the_model_has_warned_of_it():
    model, new = fitted(cohort(0)), cohort(1)
    assert "unlike what the model learned" not in told(model, new)
    model.predict(shifted := new.with_columns(pl.col("dose") + 1000))
    text = section_of(model, shifted, "label", "verdict")
    assert "The column “dose” is unlike what the model learned: most values are outside" in text


def test_the_two_accuracies_of_training_rows_are_explained():
    rows = patients(0, labels=("a", "b", "c"))
    assert "The headline is training's estimate" in section_of(
        fitted(rows), rows, "label", "quality"
    )


def test_a_target_is_judged_for_its_own_class():
    model = fitted(cohort(0), min_sensitivity=0.9, positive="ill")
    text = told(model, cohort(1), positive="well")
    assert "The target of 90% sensitivity was met" in text and "sensitivity for 'ill'" in text
    assert "That is the commoner class" in told(fitted(cohort(0), min_sensitivity=0.9), cohort(1))


def test_a_router_that_leaves_out_a_class_says_so():
    told(fitted(cohort(0), min_precision=0.95), cohort(1))
    assert re.search(r"It misses [\d.]+% of “ill”", section("verdict"))
    assert "always saying the commonest class on 9" in section("verdict")
