"""The Python examples on the manual's pages."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]


def run_examples(page, **names):
    """Runs them in order, in the working directory. Those for Spark need a `session` among the names."""
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    examples = [example for example in examples if "session" in names or "session" not in example]
    for example in examples:
        exec(compile(example, page, "exec"), names)  # noqa: S102
    return len(examples)
