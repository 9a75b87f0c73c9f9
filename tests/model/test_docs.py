import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_python_pages_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    exec(example, {})
    assert (tmp_path / "example.firtad").exists()
