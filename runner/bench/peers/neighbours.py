"""Usage: neighbours.py CORPUS FOLDER TRIES

Prints NumPy's best time for the ten nearest messages of each query vector.
Leaves the vectors, the queries and the similarities found in FOLDER, as raw float32.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray


def read(file: Path) -> NDArray[np.float32]:
    rows = pq.read_table(file)["embedding"].to_numpy()
    return np.stack(list(rows)).astype(np.float32)


def main(corpus: Path, folder: Path, tries: int) -> None:
    parts = sorted(corpus.glob("embeddings/messages/*.parquet"))
    vectors = np.concatenate([read(part) for part in parts])
    queries = read(corpus / "embeddings/queries.parquet")
    seconds = []
    for _ in range(tries):
        start = time.perf_counter()
        similarities = queries @ vectors.T
        nearest = np.argpartition(similarities, -10, axis=1)[:, -10:]
        seconds.append(time.perf_counter() - start)
    closest = -np.sort(-np.take_along_axis(similarities, nearest, axis=1))
    vectors.tofile(folder / "vectors")
    queries.tofile(folder / "queries")
    closest.tofile(folder / "closest")
    print(min(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
