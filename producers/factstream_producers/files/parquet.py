"""Reads the rows of a Parquet file as JSON objects."""

from collections.abc import Iterator
from pathlib import Path

from factstream_producers.errors import InputError, missing_extra
from factstream_producers.files.lines import Row
from factstream_producers.readers.json_values import parse_json, to_json

_BATCH_ROWS = 256
_BUFFER_BYTES = 2**20


def parquet_rows(name: str | Path) -> Iterator[Row]:
    for number, record in enumerate(_records(name), start=1):
        try:
            yield Row(number, parse_json(to_json(record).decode()), "row")
        except InputError as error:
            yield Row(number, error, "row")


def _records(name: str | Path) -> Iterator[object]:
    try:
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise InputError(missing_extra("Parquet", "parquet")) from None

    try:
        # An open file, since pyarrow would take a name such as s3://... for an address.
        with Path(name).open("rb") as data:
            # Python's times end at microseconds, and Spark's old ones are in nanoseconds.
            file = ParquetFile(data, buffer_size=_BUFFER_BYTES, coerce_int96_timestamp_unit="us")
            schema = pa.schema(
                field.with_type(pa.timestamp("us", field.type.tz))
                if pa.types.is_timestamp(field.type)
                else field
                for field in file.schema_arrow
            )
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                yield from batch.cast(schema, safe=False).to_pylist(maps_as_pydicts="strict")
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged, or not Parquet ({error})"
        raise InputError(f"{cause}.") from None
