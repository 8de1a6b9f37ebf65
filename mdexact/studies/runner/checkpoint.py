"""The finished blocks of an experiment, in an SQLite file, which a kill leaves whole."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from mdexact.arrays import Floats
from mdexact.errors import InputError
from mdexact.model.ldim import LDIM
from mdexact.output import user_path

FORMAT = 1
_REMEDY = "Delete it to start afresh, or choose another place for this experiment."


class Checkpoint:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def blocks(self) -> Iterator[tuple[int, int, Floats]]:
        """The sample size, the first run and the flattened scores of each finished block."""
        for samples, first, scores in self._database.execute("SELECT * FROM blocks"):
            yield samples, first, np.frombuffer(scores, "<f8")

    def add(self, samples: int, first: int, scores: Floats) -> None:
        row = samples, first, scores.astype("<f8").tobytes()
        self._database.execute("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?)", row)


@contextmanager
def opened(
    path: str | os.PathLike[str], net: LDIM, settings: Mapping[str, Any]
) -> Iterator[Checkpoint]:
    """The checkpoint at `path`, begun if it is new.

    Refuses any other file, and the checkpoint of another model or other settings.
    """
    place = os.path.abspath(user_path(path))
    ours = {"format": FORMAT, **settings, "model": net.to_dict()}
    empty = not os.path.lexists(place)
    try:
        with closing(sqlite3.connect(place, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("BEGIN IMMEDIATE")
            if not database.execute("SELECT * FROM sqlite_master").fetchone():
                database.execute("CREATE TABLE experiment (settings)")
                database.execute(
                    "CREATE TABLE blocks (samples, first, scores, UNIQUE (samples, first))"
                )
                database.execute("INSERT INTO experiment VALUES (?)", [json.dumps(ours)])
            (text,) = database.execute("SELECT settings FROM experiment").fetchone()
            database.execute("COMMIT")
            empty = False
            _require_same(path, json.loads(text), ours, net)
            try:
                yield Checkpoint(database)
            finally:
                empty = not database.execute("SELECT 1 FROM blocks").fetchone()
    except sqlite3.Error as error:
        remedy = (
            "Check that its folder exists, has room and can be written to." if empty else _REMEDY
        )
        raise InputError(f"Cannot use {path} as a checkpoint: {error}. {remedy}") from None
    finally:
        # A file that holds no work would only stand in the way of other settings.
        if empty and os.path.isfile(place):
            os.remove(place)


def _require_same(path: object, theirs: dict[str, Any], ours: dict[str, Any], net: LDIM) -> None:
    for key, value in ours.items():
        if key == "model" and LDIM(**theirs[key]) != net:
            raise InputError(f"The checkpoint {path} is of another model. {_REMEDY}")
        if key != "model" and theirs.get(key) != value:
            raise InputError(
                f"The checkpoint {path} has {key} = {theirs.get(key)}, not {value}. {_REMEDY}"
            )
