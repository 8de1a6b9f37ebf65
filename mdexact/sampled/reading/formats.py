"""From a file to a table with all of its columns. The suffix chooses the library."""

import io
import re
import sys
import warnings
from pathlib import Path

import chardet
import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from mdexact.errors import InputError
from mdexact.sampled.reading.text import text_table

# Those that Excel writes. Among more candidates, a short file is easily mistaken.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def load(
    file: Path, separator: str | None, decimal: str | None, header: int | None, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """The table, with "" for a heading that is absent, and its decimal mark."""
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(separator).lower(), separator)
    if separator is not None and not re.fullmatch(r'(?a)[^"\r\n\x80-\U0010ffff]', str(separator)):
        raise InputError(f"The separator is one character, 'tab' or 'space', not {separator!r}.")
    suffix = file.suffix.lower()
    try:
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            with warnings.catch_warnings(action="ignore"), pd.ExcelFile(file) as book:
                if len(book.sheet_names) > 1:
                    notes.append(f"Only the first sheet, {book.sheet_names[0]!r}, is read.")
                sheet = book.parse(header=None, dtype=object, na_filter=False)
            text = sheet.to_csv(header=False, index=False, na_rep="#error")
            return text_table(text, ",", ".", header, notes)
        if suffix == ".parquet":
            table = pd.read_parquet(file)
            table = table.reset_index(drop=isinstance(table.index, pd.RangeIndex))
            return table.set_axis(table.index + 1), decimal or "."
        if suffix == ".npy":
            return _array_table({"array": np.load(file, allow_pickle=False)}), "."
        if suffix == ".mat":
            from scipy.io import loadmat

            return _array_table(loadmat(str(file))), "."
        source = io.BytesIO(sys.stdin.buffer.read()) if str(file) == "-" else file
        with get_handle(source, "rb", compression="infer", is_text=False) as opened:
            raw = opened.handle.read()
        found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)
        if not found["encoding"]:
            raise InputError("This is not text, and its suffix names no format. Save it as CSV.")
        return text_table(raw.decode(found["encoding"]), separator, decimal, header, notes)
    except InputError as error:
        raise InputError(" ".join([str(error), *notes])) from None
    except MemoryError:
        raise
    except ImportError:
        library = {".xls": "xlrd", ".ods": "odfpy", ".parquet": "pyarrow", ".zst": "zstandard"}
        raise InputError(
            f"To read it, run: pip install {library.get(suffix, 'openpyxl')}"
        ) from None
    except Exception as error:  # each library has errors of its own for a damaged file
        damaged = f"{str(error).rstrip('.')}. Save it again, or as CSV"
        cause = getattr(error, "strerror", None) or damaged
        raise InputError(f"Cannot read the file: {cause}.") from error


def _array_table(variables: dict[str, np.ndarray]) -> pd.DataFrame:
    """Numeric arrays side by side, without the scalars. A first of three axes counts the trials."""
    arrays = {n: a for n, a in variables.items() if np.size(a) > 1 and a.dtype.kind in "biuf"}
    arrays = {n: a.reshape(-1, 1) if a.size in a.shape else a for n, a in arrays.items()}
    shapes = {a.shape[:-1] for a in arrays.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) > 2:
        raise InputError(
            "Save real arrays of shape (samples, nodes) or (trials, samples, nodes), with the same "
            f"samples in each. Found: { {n: a.shape for n, a in arrays.items()} or 'none' }."
        )
    parts = [pd.DataFrame({"trial": np.arange(shape[0]).repeat(shape[1])})] if shape[1:] else []
    for name, a in arrays.items():
        names = [f"{name}{k + 1}" for k in range(a.shape[-1])] if a.shape[-1] > 1 else [name]
        values = a.reshape(-1, len(names)).astype(np.promote_types(a.dtype, np.int8))
        parts.append(pd.DataFrame(values, columns=names if len(arrays) > 1 else [""] * len(names)))
    table = pd.concat(parts, axis=1).set_axis(pd.RangeIndex(1, len(parts[0]) + 1))
    table.attrs["trial"] = "trial" if shape[1:] else None
    return table
