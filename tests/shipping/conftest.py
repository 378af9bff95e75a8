import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def mixed():
    """`mixed(classes)` gives X and y, with tied numbers, levels, gaps, repeated rows and an identifier."""

    def make(classes=2, rows=150, seed=0):
        random = np.random.default_rng(seed)
        age, grade = random.normal(60, 9, rows), random.integers(0, 4, rows)
        ward = random.choice(["North", "south", "东"], rows)
        risk = (age - 60) / 6 + grade + 1.5 * (ward == "North") + random.normal(size=rows)
        X = pl.DataFrame(
            {
                "id": [f"P{number:04}" for number in range(rows)],
                "age": np.where(random.random(rows) < 0.1, np.nan, age.round(-1)),
                "grade": grade,
                "dose (mg)": random.exponential(size=rows).round(),
                "ward": [None if random.random() < 0.1 else name for name in ward.tolist()],
                "smoker": random.choice(["yes", "no"], rows),
            }
        )
        cuts = np.quantile(risk, np.arange(1, classes) / classes)
        return X, np.array(["low", "mid", "high", "top"])[np.digitize(risk, cuts)]

    return make
