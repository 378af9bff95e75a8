"""The topics of TRIPOD+AI: what a report supplies, and what is left for the authors to write."""

from steadystack.report import Data


def checklist(data: Data) -> list[Data]:
    nested = data["kind"] == "validation"
    topics = (
        ("Title, abstract, objectives", "", "The context, the intended use and users, and the study’s aims"),
        (
            "Data sources, participants",
            "Rows in and out; characteristics",
            "Setting, dates, eligibility, treatments",
        ),
        ("Outcome", "Its classes and their frequencies", "Its definition and timing, and any blinding"),
        ("Predictors", "Those used, and those left out", "How and when each was measured, and any blinding"),
        ("Sample size", "Rows and events" + "; events per parameter" * nested, "Why that is enough"),
        ("Missing data", "How much, and how it was handled", "Why it is missing"),
        ("Analytical methods", "The paragraphs above", "Any preparation of the table beforehand"),
        ("Class imbalance", "Class frequencies; no rebalancing", ""),
        ("Model output", "Probabilities, and the threshold", "Why that threshold suits the decision"),
        ("Performance", "Discrimination, calibration and net benefit", "Whether it is good enough to act on"),
        (
            "Fairness",
            f"Figures by {data['subgroups']['name']}" if data["subgroups"] else "",
            "Which groups matter, and why" + " (--subgroup gives figures for them)" * (not data["subgroups"]),
        ),
        (
            "Training against evaluation",
            "" if nested else "Each column’s shift from training",
            "An external validation (steadystack evaluate)"
            if nested
            else "Differences in setting and definitions",
        ),
        ("Model specification", "Members, weights and settings" * nested, "How others can get the model"),
        (
            "Interpretation, limitations",
            "The verdict and its notes",
            "Bias, generalisability and use in practice",
        ),
        (
            "Ethics, open science",
            "Versions, seed and checksum",
            "Approval, funding, conflicts, registration, sharing",
        ),
        ("Patient and public involvement", "", "What there was, or that there was none"),
    )
    return [dict(zip(("topic", "supplied", "authors"), topic, strict=True)) for topic in topics]
