"""The sections of `benches/python.py`."""
