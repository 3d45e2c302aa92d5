"""The manual's examples run, and their assertions hold."""

import pytest
from manual import run_examples


@pytest.mark.parametrize("page", ["README.md", "docs/parquet.md", "docs/python.md"])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(page) > 0
