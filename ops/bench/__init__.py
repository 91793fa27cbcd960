"""The benchmarks. Each compares two things in one run, so its ratio holds on other machines."""
