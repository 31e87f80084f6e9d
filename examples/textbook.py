"""Three textbook exercises. Writes decision-regions.png and smoothing.png to the working folder."""

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import train_test_split

from lidstone import GaussianNB, MultinomialNB, NaiveBayes, plot


def free_lunch() -> None:
    """The counts of free, money and lunch are 8, 6, 0 in spam, and 1, 2, 9 in ham."""
    spam = ["free free money"] * 2 + ["free money"] * 4
    ham = ["lunch lunch"] * 3 + ["lunch money"] * 2 + ["free lunch"]
    for alpha in (1, 0):
        model = NaiveBayes(textbook=True, alpha=alpha).fit(spam + ham, ["spam"] * 6 + ["ham"] * 6)
        as_ham, as_spam = model.predict_joint_log_proba(["free lunch"])[0]
        chance = model.predict_proba(["free lunch"])[0, 0]
        print(
            f"Free lunch, alpha {alpha}: spam {as_spam:.6f}, ham {as_ham:.6f}, P(ham) {chance:.6f}"
        )


def three_blobs() -> None:
    X, y = make_blobs(600, centers=3, cluster_std=1.8, random_state=42)
    model = GaussianNB().fit(X, y)
    print(f"Three blobs: training accuracy {model.score(X, y):.3f}")
    plot.decision_regions(model, X, y).figure.savefig("decision-regions.png")


def smoothing_sweep() -> None:
    """Three topics over 60 words. Each favours 22 of them, and shares six with its neighbour."""
    random, documents = np.random.default_rng(42), []
    for topic in range(3):
        weights = np.ones(60)
        weights[16 * topic : 16 * topic + 22] = 2.5
        for _ in range(300):
            documents.append(random.multinomial(random.integers(8, 18), weights / weights.sum()))
    topics = np.repeat([0, 1, 2], 300)
    X, X_test, y, y_test = train_test_split(
        np.array(documents), topics, test_size=0.3, random_state=42, stratify=topics
    )
    alphas = [0.001, 0.01, 0.1, 0.5, 1, 5]
    for alpha in alphas:
        model = MultinomialNB(alpha=alpha).fit(X, y)
        predicted = model.predict(X_test)
        accuracy = accuracy_score(y_test, predicted)
        f1 = f1_score(y_test, predicted, average="macro")
        print(f"Smoothing sweep, alpha {alpha}: accuracy {accuracy:.4f}, macro F1 {f1:.4f}")
    plot.smoothing(model, X_test, y_test, alphas=alphas).figure.savefig("smoothing.png")


if __name__ == "__main__":
    free_lunch()
    three_blobs()
    smoothing_sweep()
