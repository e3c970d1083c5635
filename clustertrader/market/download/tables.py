"""Where the public tables are, and fetching them."""

import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.download.retries import FetchError, PassingError, patiently
from clustertrader.market.reading import ReadOptions, read_factors

SOURCES = {
    "members": "https://raw.githubusercontent.com/lawcal/sp500-components-history/main/data/components_history.csv",
    "early members": "https://raw.githubusercontent.com/fja05680/sp500/master/sp500_ticker_start_end.csv",
    "factors": "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp/F-F_Research_Data_5_Factors_2x3_daily_CSV.zip",
}
MAX_BYTES = 50 * 10**6


@patiently
def _get(url: str) -> bytes:
    try:
        with urlopen(Request(url, headers={"User-Agent": "clustertrader"}), timeout=60) as response:
            content = response.read(MAX_BYTES)
            if response.length or len(content) == MAX_BYTES:
                raise PassingError("the answer was cut short")
            return content
    except HTTPError as error:
        raise (PassingError if error.code == 429 or error.code >= 500 else FetchError)(str(error)) from error
    except (OSError, HTTPException) as error:
        raise PassingError(str(error)) from error


def fetch(source: str) -> bytes:
    try:
        return _get(SOURCES[source])
    except FetchError as error:
        raise FetchError(f"The {source} could not be fetched from {SOURCES[source]}: {error}.") from error


def unknown_form(source: str, error: Exception) -> FetchError:
    return FetchError(f"The {source} at {SOURCES[source]} are not in the form we know: {str(error).rstrip('.')}.")


def check_not_shrunk(source: str, rows: int, saved_rows: int) -> None:
    if rows < 0.98 * saved_rows:
        raise FetchError(f"The {source} at {SOURCES[source]} have fewer rows than the saved ones.")


def fetch_factors() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "factors.zip")
        path.write_bytes(fetch("factors"))
        try:
            return read_factors(path, ReadOptions()).round(10).reset_index()
        except InputError as error:
            raise unknown_form("factors", error) from error
