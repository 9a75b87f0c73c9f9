"""Write an example's table, known ids and answers."""

from pathlib import Path

import polars as pl

from firtad.errors import FirtadError
from firtad.tables.files.atomic import atomic_path


def write_example(folder: Path, name: str, table: pl.DataFrame, frauds: pl.DataFrame, known: list[str]) -> list[Path]:
    """Running it again changes nothing, and a file of the user's own is never replaced."""
    texts = {
        folder / f"synthetic_{name}.csv": table.write_csv(float_precision=2, datetime_format="%Y-%m-%d %H:%M:%S"),
        folder / "known.txt": "\n".join(known) + "\n",
        folder / "answers.csv": frauds.write_csv(),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = [path for path, text in texts.items() if path.exists() and path.read_bytes() != text.encode()]
    except OSError as error:
        raise FirtadError(f"Cannot use the folder {folder}: {error.strerror}. Choose another.") from error
    if others:
        raise FirtadError(f"{others[0]} exists and is not the example's. Choose another folder.")
    for path, text in texts.items():
        with atomic_path(path) as temporary:
            temporary.write_bytes(text.encode())
    return list(texts)
