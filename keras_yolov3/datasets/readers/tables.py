"""The rows and numbers of a CSV file, as tools and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from keras_yolov3.errors import InputError

DELIMITERS = ",;\t"

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""As `1,010`: a thousand and ten, or just over one."""


def table_rows(
    file: Path, text: str, delimiter: str, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The stripped cells of each row that has any, after the line on which it starts."""
    reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            spilled = [cell.partition("\n")[2] for cell in row] if reader.line_num > line else []
            if any(rest.count(delimiter) > 3 for rest in spilled):  # more than a note of two lines
                raise InputError(f"{file}:{line}: a quote opens here, and swallows the next rows.")
            if line > after and any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file} is not CSV at line {line}. Is a quote open? {error}.") from None


def decimal_mark(file: Path, delimiter: str, cells: Iterable[tuple[int, str]]) -> str:
    """The point or the comma, as the file's numbers show it. Each comes after its line."""
    unsure, has_whole = None, False
    for line, cell in cells:
        if _EITHER.fullmatch(cell):
            unsure = unsure or (line, cell)
        elif mark := re.search(r"[.,](?=\d+$)", cell):
            if cell.count(mark[0]) == 1:
                return mark[0]
        else:
            has_whole |= cell.isdecimal()
    if not unsure:
        return "."
    line, cell = unsure
    if not has_whole:  # no box has all its corners over a thousand
        return cell[-4]
    if delimiter == "," or (delimiter == "\t" and "." in cell):
        return "."
    raise InputError(
        f"{file}:{line}: {cell!r} may have decimals or a thousands separator. Save the file "
        "without separators, and with other than three decimals."
    )


def number(cell: str, mark: str) -> float:
    """Raises `ValueError` if it is none."""
    other = "," if mark == "." else "."
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{other}' \xa0\u202f]\d{{3}})+([{mark}]\d*)?", cell):
        cell = re.sub(rf"[^-\d{mark}]", "", cell)
    return float(cell.replace(",", "."))
