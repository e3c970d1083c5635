"""Writing outputs: all or nothing, and only over what we wrote."""

from clustertrader.files.formats import write_csv, write_parquet
from clustertrader.files.record import fingerprint
from clustertrader.files.staging import (
    atomic_output,
    check_output_file,
    check_output_folder,
    output_file,
    staged_output,
)

__all__ = [
    "atomic_output",
    "check_output_file",
    "check_output_folder",
    "fingerprint",
    "output_file",
    "staged_output",
    "write_csv",
    "write_parquet",
]
