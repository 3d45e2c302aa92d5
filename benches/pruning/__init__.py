"""The parts of the benchmark `prune_duckdb.py`."""
