"""Real Spark, with two executor processes on loopback."""

import os
import shutil
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from core.figures import assert_same_figures
from sklearn.base import clone

import lidstone
from lidstone import LidstoneError, NaiveBayes
from lidstone.corpus.counting import Counting
from lidstone.learning.learner import learner_of

pyspark = pytest.importorskip("pyspark", reason="make install-spark")
if not shutil.which("java") and "JAVA_HOME" not in os.environ:
    pytest.skip("Spark needs Java", allow_module_level=True)

MESSAGES = pl.read_csv(Path(__file__).parents[1] / "examples" / "messages.csv")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # starts fast
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = SparkSession.builder.master("local-cluster[2,1,3072]").config(map=settings)
        with builder.getOrCreate() as session:
            yield session


def distributed(spark, table, partitions=3):
    return spark.createDataFrame(table.to_arrow()).repartition(partitions)


def tickets(n, seed=0):
    """The label depends on a number, a text, and the XOR of two categories."""
    random = np.random.default_rng(seed)
    region, plan, noise = random.integers(2, size=(3, n))
    y = np.where(random.random(n) < 0.1, noise, region ^ plan)
    words = np.array(["my", "invoice", "is", "late", "the", "login", "page", "fails", "é", "页"])
    return pl.DataFrame(
        {
            "amount.usd": pl.Series(random.normal(y * 0.5)).scatter(range(0, n, 9), None),
            "region": np.array(["north", "south"])[region],
            "is `pro`": plan.astype(bool),
            "body": [" ".join(random.choice(words[k : k + 9], 8)) for k in y],
            "label": y,
            "weight": random.integers(4, size=n) / 2,
        }
    )


def assert_same_statistics(model, other):
    assert model.kinds_ == other.kinds_
    assert model.classes_.tolist() == other.classes_.tolist()
    ours, theirs = (learner_of(m).snapshot().statistics.state() for m in (model, other))
    assert ours.keys() == theirs.keys()
    for name, array in ours.items():
        rounding = 1e-12 * np.abs(array).max(initial=0)
        np.testing.assert_allclose(array, theirs[name], rtol=1e-9, atol=rounding, err_msg=name)


def test_textbook_text_equals_one_machine(spark):
    model = lidstone.spark.fit(NaiveBayes(textbook=True), distributed(spark, MESSAGES, 11), "label")
    assert_same_statistics(model, NaiveBayes(textbook=True).fit(MESSAGES, "label"))


def test_weighted_mixed_table_equals_one_machine(spark):
    table = tickets(3000)
    model = NaiveBayes(textbook=True)
    fitted = lidstone.spark.fit(model, distributed(spark, table), "label", weight="weight")
    assert fitted is model
    assert_same_statistics(model, clone(model).fit(table, "label", "weight"))


def test_default_text_model_is_an_ordinary_one(spark, tmp_path):
    model = lidstone.spark.fit(NaiveBayes(), distributed(spark, MESSAGES), "label")
    local = NaiveBayes().fit(MESSAGES, "label")
    model.save(tmp_path / "spam.lid")
    texts = ["claim your free prize now", "see you at the station"]
    np.testing.assert_allclose(
        lidstone.load(tmp_path / "spam.lid").predict_proba(texts),
        local.predict_proba(texts),
        atol=1e-4,
    )
    assert model.estimate_["accuracy"] == pytest.approx(local.estimate_["accuracy"])


def test_default_table_counts_its_pairs_on_every_row(spark):
    table, test = tickets(50_000).drop("weight"), tickets(2000, seed=1)
    model = lidstone.spark.fit(NaiveBayes(), distributed(spark, table), "label")
    assert model.score(test, test["label"]) > 0.93
    assert_same_statistics(model, NaiveBayes().fit(table, "label", like=model))


def test_a_retried_task_counts_once(spark, tmp_path):
    failed = tmp_path / "failed"

    def flaky(batches):
        yield from batches
        task = pyspark.TaskContext.get()
        if task.partitionId() == 2 and task.attemptNumber() == 0:
            failed.touch()
            raise OSError("lost after its rows were sent")

    table = tickets(6000).drop("amount.usd", "is `pro`")  # the glimpse needs one partition only
    frame = distributed(spark, table)
    model = NaiveBayes(textbook=True)
    lidstone.spark.fit(model, frame.mapInArrow(flaky, frame.schema), "label")
    assert failed.exists()
    assert_same_statistics(model, clone(model).fit(table, "label"))


def test_partitions_may_be_empty_or_hold_one_class_and_merge_in_a_fixed_order(spark):
    table = tickets(2000)
    frame = distributed(spark, table, 1).repartition(10, "label", "region")
    model, again = (lidstone.spark.fit(NaiveBayes(textbook=True), frame, "label") for _ in "12")
    assert_same_statistics(model, clone(model).fit(table, "label"))
    np.testing.assert_array_equal(model.predict_proba(table), again.predict_proba(table))


def test_the_sample_is_bounded(spark):
    table = tickets(5000).drop("weight")
    core = learner_of(NaiveBayes(textbook=True).fit(table, "label")).snapshot()
    blank = Counting(core.settings, core.plan, core.statistics.blank(core.classes), sample_size=100)
    done = lidstone.spark.labelled(distributed(spark, table, 5), "label").run(blank)
    assert done.statistics.rows == 5000
    assert 90 <= len(done.sample) <= 130


def test_a_model_larger_than_one_piece(spark):
    words = pl.format("w{}", pl.int_range(600_000))
    table = (
        pl.select(text=words, row=pl.int_range(600_000) // 100)
        .group_by("row")
        .agg(pl.col("text").str.join(" "))
        .select("text", label=pl.col("row") % 2)
    )
    model = NaiveBayes(textbook=True, kinds={"text": "text"})
    lidstone.spark.fit(model, distributed(spark, table, 2), "label")
    assert len(list(lidstone.spark._packed(0, learner_of(model).snapshot().statistics))) > 2
    assert_same_statistics(model, clone(model).fit(table, "label"))


def test_update_and_forget(spark):
    old, new = MESSAGES[:100], MESSAGES[100:]
    model = NaiveBayes(textbook=True).fit(old, "label")
    rows = lidstone.spark.labelled(distributed(spark, new), "label")
    assert_same_statistics(model.partial_fit(rows), clone(model).fit(MESSAGES, "label"))
    assert_same_statistics(model.forget(rows), clone(model).fit(old, "label"))


def test_evaluate_agrees_with_one_machine(spark):
    model = NaiveBayes(priors={0: 0.1}, costs={(0, 1): 5}).fit(tickets(1000), "label", "weight")
    table = tickets(2000, seed=1)
    rows = lidstone.spark.labelled(distributed(spark, table, 10), "label", "weight")
    found = model.evaluate(rows, positive=0)
    assert_same_figures(found, model.evaluate(table, "label", "weight", positive=0))
    assert found["rows"] == (table["weight"] > 0).sum() and found["baseline"] == pytest.approx(0.9)


def test_a_breakdown_with_groups_agrees_with_one_machine(spark):
    model = NaiveBayes().fit(tickets(500), "label", "weight")
    table = tickets(900, seed=1).with_columns(customer=np.arange(900) // 3, age=np.arange(900) % 70)
    rows = lidstone.spark.labelled(distributed(spark, table), "label", "weight", groups="customer")
    found = model.evaluate(rows, by="age")
    assert len(found["by"]["groups"]) == 5
    assert_same_figures(
        found, model.evaluate(table, "label", "weight", groups="customer", by="age")
    )


def test_sparks_own_types(spark, caplog):
    rows = [
        (
            Decimal(i % 7) / 4,
            date(2020, 1, 1) + timedelta(i),
            datetime(2020, 1, 1) + timedelta(hours=5 * i),
            ["red", "green", "blue"][: 1 + i % 3],
            {"a": i % 2},
            (i % 3, "x"),
            None,
            None if i == 5 else i % 3 == 0,
        )
        for i in range(300)
    ]
    schema = (
        "price decimal(9, 2), day date, time timestamp, tags array<string>, "
        "pairs map<string, int>, point struct<n: int, s: string>, empty string, label boolean"
    )
    frame = spark.createDataFrame(rows, schema)
    model = lidstone.spark.fit(NaiveBayes(textbook=True), frame, "label")
    assert "Skipped 1 row without a label" in caplog.text
    assert_same_statistics(model, clone(model).fit(frame.toArrow(), "label"))
    result = lidstone.spark.predict(model, frame).toArrow()
    assert result["prediction"].to_pylist() == model.predict(frame.toArrow()).tolist()


@pytest.mark.parametrize(
    "settings", [{"textbook": True}, {"costs": {(1, 0): 20}}, {"min_confidence": 0.95}], ids=str
)
def test_predict_keeps_the_columns_and_agrees_with_one_machine(spark, settings):
    model = NaiveBayes(**settings).fit(tickets(1000), "label", "weight")
    table = tickets(500, seed=1).reverse().with_columns(id=pl.int_range(500))
    result = pl.DataFrame(lidstone.spark.predict(model, distributed(spark, table)).toArrow())
    result = result.sort("id")
    assert result.columns == [*table.columns, "prediction", "probability"]
    assert result.select(table.columns).equals(table)

    expected, proba = model.predict(table).tolist(), model.predict_proba(table)
    if "min_confidence" in settings:
        assert "unsure" in expected
        expected = list(map(str, expected))
    assert result["prediction"].to_list() == expected
    shown = proba[np.arange(500), expected] if "costs" in settings else proba.max(axis=1)
    np.testing.assert_allclose(result["probability"], shown)


def test_predict_uses_the_model_as_it_was(spark):
    model = NaiveBayes().fit(MESSAGES["text"].to_list(), MESSAGES["label"])
    frame = spark.createDataFrame([("claim your free prize",), (None,)], "message string")
    result = lidstone.spark.predict(model, frame)
    model.set_params(priors={"spam": 0}).predict(["hello"])
    assert [row.prediction for row in result.collect()] == ["spam", "ham"]
    assert lidstone.spark.predict(model, frame.limit(0)).collect() == []


def test_a_bad_cell_on_an_executor_is_a_plain_error(spark):
    frame = spark.range(6000, numPartitions=3).selectExpr(
        "id % 2 as label", "id % 5 as x", "if(id = 4007, -1, 1) as w"
    )
    with pytest.raises(LidstoneError, match=r"Partition 2, row 7, .* -1"):
        lidstone.spark.fit(NaiveBayes(), frame, "label", weight="w")


def test_mistakes_are_refused_on_the_driver(spark):
    from pyspark.ml.linalg import Vectors

    frame, model = distributed(spark, MESSAGES), NaiveBayes(textbook=True)
    with pytest.raises(LidstoneError, match="The nearest: 'label'"):
        lidstone.spark.fit(model, frame, "lable")
    with pytest.raises(LidstoneError, match="no rows"):
        lidstone.spark.fit(model, frame.limit(0), "label")
    with pytest.raises(LidstoneError, match="'features' holds vector"):
        vectors = spark.createDataFrame([(Vectors.dense(1, 2), 0)], ["features", "label"])
        lidstone.spark.fit(model, vectors, "label")
    with pytest.raises(ValueError, match="not fitted"):
        lidstone.spark.predict(model, frame)

    model.fit(MESSAGES, "label")
    with pytest.raises(LidstoneError, match="no column 'text'"):
        lidstone.spark.predict(model, frame.withColumnRenamed("text", "body"))
    with pytest.raises(LidstoneError, match="already has a column 'prediction'"):
        lidstone.spark.predict(model, lidstone.spark.predict(model, frame))


def test_named_groups_give_the_estimate_of_one_machine(spark):
    table = tickets(3000).drop("weight").with_columns(customer=pl.int_range(pl.len()) % 150)
    model = lidstone.spark.fit(NaiveBayes(), distributed(spark, table), "label", groups="customer")
    local = NaiveBayes().fit(table, "label", groups="customer")
    assert "customer" not in model.kinds_
    assert "new groups" in model.estimate_note_
    assert model.estimate_["accuracy"] == pytest.approx(local.estimate_["accuracy"], abs=0.002)


@pytest.mark.parametrize("zone", ["GMT+8", "PST", "+05:30"])
def test_any_session_zone_is_read(spark, zone):
    frame = spark.range(60, numPartitions=1).selectExpr(
        "timestamp_seconds(id % 2 * 7200 + id) as at", "id % 2 as label"
    )
    expected = NaiveBayes(textbook=True).fit(frame.toArrow(), "label")
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        assert_same_statistics(lidstone.spark.fit(clone(expected), frame, "label"), expected)
        assert all(r.prediction == r.label for r in lidstone.spark.predict(expected, frame).take(9))
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)


def test_odd_and_repeated_names_and_opaque_types(spark):
    cells = ["id % 2"] * 5 + ["parse_json(string(id % 2))", "make_ym_interval(int(id % 2))"]
    names = ["^a$", "*", "select", "k", "k", "variant", "months", "label"]
    frame = spark.range(60, numPartitions=1).selectExpr(*cells, "id % 2").toDF(*names)
    model = lidstone.spark.fit(NaiveBayes(textbook=True), frame, "label")
    assert list(model.kinds_) == ["^a$", "*", "select", "k", "k_2", "variant", "months"]
    assert "ignore" not in model.kinds_.values()
    result = lidstone.spark.predict(model, frame)
    assert result.columns == [*names, "prediction", "probability"]
    assert result.where("prediction = label").count() == 60
    result = lidstone.spark.predict(model, frame.toDF(*model.kinds_, "label"))
    assert result.where("prediction = label").count() == 60
    with pytest.raises(LidstoneError, match="Two columns are named 'k'"):
        lidstone.spark.fit(model, frame, "k")


@pytest.mark.parametrize(
    "label", ["int(id % 2)", "cast(id % 2 as decimal(9, 2))", "date_from_unix_date(int(id % 2))"]
)
def test_labels_of_any_type_are_saved_and_come_back(spark, label, tmp_path):
    frame = spark.range(60, numPartitions=1).selectExpr("id % 2 as x", f"{label} as label")
    lidstone.spark.fit(NaiveBayes(textbook=True), frame, "label").save(tmp_path / "model.lid")
    result = lidstone.spark.predict(lidstone.load(tmp_path / "model.lid"), frame)
    assert type(result.schema["prediction"].dataType) is type(frame.schema["label"].dataType)
    assert result.where("prediction = label").count() == 60


def test_a_streaming_frame_is_predicted(spark, tmp_path):
    model = NaiveBayes(textbook=True).fit(MESSAGES, "label")
    MESSAGES.write_parquet(tmp_path / "rows.parquet")
    stream = spark.readStream.schema("text string, label string").parquet(str(tmp_path))
    writer = lidstone.spark.predict(model, stream).writeStream.format("memory").queryName("routed")
    assert writer.trigger(availableNow=True).start().awaitTermination(120)
    found = [row.prediction for row in spark.table("routed").collect()]
    assert found == model.predict(MESSAGES).tolist()
    with pytest.raises(LidstoneError, match="foreachBatch"):
        lidstone.spark.fit(model, stream, "label")


@pytest.mark.parametrize("textbook", [True, False])
def test_vectors_equal_one_machine(spark, textbook):
    random = np.random.default_rng(0)
    y = random.integers(3, size=600)
    cells = (random.normal(size=(600, 5)) + random.normal(size=(3, 5))[y]).tolist()
    table = pl.DataFrame({"v": [None, *cells[1:]], "label": y})
    model = lidstone.spark.fit(NaiveBayes(textbook=textbook), distributed(spark, table), "label")
    assert model.kinds_ == {"v": "vector"}
    assert_same_statistics(model, clone(model).fit(table, "label"))
    answers = pl.from_arrow(lidstone.spark.predict(model, distributed(spark, table)).toArrow())
    np.testing.assert_allclose(answers["probability"], model.predict_proba(answers).max(axis=1))


def test_several_labels_equal_one_machine(spark):
    table = tickets(600).select("body", "region", "label")
    tags = [["late"] * k + ["north"] * (region == "north") for _, region, k in table.iter_rows()]
    table = table.with_columns(label=pl.Series(tags))
    model = lidstone.spark.fit(NaiveBayes(), frame := distributed(spark, table), "label")
    local = NaiveBayes().fit(table, "label")
    assert model.classes_.tolist() == ["late", "north"]
    assert model.class_count_.tolist() == local.class_count_.tolist()
    assert model.score(table, "label") == pytest.approx(local.score(table, "label"), abs=0.05)
    result = pl.DataFrame(lidstone.spark.predict(model, frame).toArrow())
    expected = model.predict(result["body", "region"]).tolist()
    assert result["prediction"].list.sort().to_list() == expected  # Spark's likeliest is first
