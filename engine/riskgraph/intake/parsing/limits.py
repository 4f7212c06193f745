"""How large a file may be. Each limit is checked before the memory that it guards is spent."""

from riskgraph.errors import InputError

MAX_COLUMNS = 2_000
MAX_ROWS = 50_000_000
MAX_BYTES = 4 * 2**30
MAX_WORKBOOK_BYTES = 200 * 2**20
# Of an id or a column's name, in bytes. Neo4j indexes no key over about 8,000.
MAX_NAME = 1_000
# Loan tapes pack to about a thirtieth; only a small file may unpack to more than this many times.
MAX_PACKING, SMALL_BYTES = 200, 8 * 2**20
# Lines without data. Each of another width than the header's costs time, and each empty one memory.
MAX_UNEVEN, MAX_EMPTY, MAX_EMPTY_CELLS = 50_000, 2_000_000, 30_000_000


def check_size(label: str, columns: int = 0, rows: int = 0, size: int = 0) -> None:
    """Refuse a file past the limits; `size` is in bytes."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{label} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows > MAX_ROWS or max(size, rows * columns) > MAX_BYTES:
        raise InputError(
            f"{label} is past the limit of {MAX_ROWS:,} rows or {MAX_BYTES >> 30} GB for one file; "
            "split it, and name the parts with a glob."
        )


def check_filler(label: str, uneven: int = 0, empty: int = 0, columns: int = 0) -> None:
    """Refuse a text file with too many lines that hold no data."""
    if uneven > MAX_UNEVEN or empty > MAX_EMPTY or empty * columns > MAX_EMPTY_CELLS:
        raise InputError(
            f"{label} has {max(uneven, empty):,} or more blank lines or headings, which is past "
            "the limit; remove them."
        )


def check_packing(label: str, packed: int, unpacked: int) -> None:
    """Refuse a compressed file that unpacks to too many bytes."""
    check_size(label, size=unpacked)
    if unpacked > max(SMALL_BYTES, MAX_PACKING * packed):
        raise InputError(
            f"{label} unpacks to over {MAX_PACKING} times its size, which is the limit; "
            "if it is sound, unpack it or export it as CSV."
        )
