"""Textbook training on a cluster of two executor processes, beside MLlib."""

import os
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
import pyspark
from pyspark.ml import Pipeline
from pyspark.ml.classification import NaiveBayes
from pyspark.ml.feature import HashingTF, RegexTokenizer
from pyspark.sql import DataFrame, SparkSession

import lidstone.spark
from benchmarks import data, jobs, measure
from benchmarks.contest import TEXTBOOK
from benchmarks.run import Figures, Run

COPIES = 20
PEER = "MLlib `RegexTokenizer` + `HashingTF` + `NaiveBayes`"


def report(run: Run) -> str:
    # MLlib wants numbered labels. Numbering them beforehand spares it a pass.
    texts = data.text_frame(run, "imdb").with_columns(pl.col("label").rank("dense").cast(int) - 1)
    files = [run.scratch / f"{copy}.parquet" for copy in range(run.size(COPIES, 2))]
    for file in files:
        texts.write_parquet(file)

    def ours(frame: DataFrame) -> lidstone.NaiveBayes:
        model = lidstone.spark.fit(TEXTBOOK(), frame, label="label")
        model.predict(texts["text"][:1])
        return model

    def checked(frame: DataFrame) -> Figures:
        local = TEXTBOOK().fit(texts["text"], texts["label"], np.full(texts.height, len(files)))
        scores = [model.predict_joint_log_proba(texts["text"]) for model in (ours(frame), local)]
        np.testing.assert_allclose(*scores, rtol=1e-9, err_msg="Spark learned other counts")
        return _timed(ours, frame)

    with _cluster(run) as spark:
        frame = spark.read.parquet(*map(str, files)).cache()
        frame.count()
        name = f"Textbook training, imdb repeated {COPIES} times"
        job = jobs.Job(name, partial(checked, frame), partial(_timed, _mllib, frame), PEER, 8)
        return jobs.table(jobs.compare(run, [job]))


def _mllib(frame: DataFrame) -> object:
    words = RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+")
    counts = HashingTF(inputCol="words", outputCol="features")
    return Pipeline(stages=[words, counts, NaiveBayes()]).fit(frame)


def _timed(fit: Callable[[DataFrame], object], frame: DataFrame) -> Figures:
    fit(frame.sample(0.05, seed=0))  # starts Python workers, and lets the JVM compile
    return {"seconds": measure.seconds(partial(fit, frame))}


def _cluster(run: Run) -> SparkSession:
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1", SPARK_HOME=pyspark.__path__[0], PYSPARK_PYTHON=sys.executable
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.executor.memory": "3g",
        "spark.local.dir": str(run.scratch),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master("local-cluster[2,1,3072]").config(map=settings).getOrCreate()
