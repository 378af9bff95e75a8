"""A calibrated classifier, an honest estimate of its performance and a report, from one table."""
