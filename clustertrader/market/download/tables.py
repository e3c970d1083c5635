"""The S&P 500's sectors and membership, and the Fama-French factors, from their public sources."""

import io
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.download.retries import FetchError, PassingError, patiently
from clustertrader.market.download.yahoo import yahoo_symbol
from clustertrader.market.reading import ReadOptions, read_factors, read_membership

SOURCES = {
    "sectors": "https://raw.githubusercontent.com/datasets/s-and-p-500-companies/main/data/constituents.csv",
    "membership": "https://raw.githubusercontent.com/fja05680/sp500/master/sp500_ticker_start_end.csv",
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


def read_csv(source: Path | io.BytesIO) -> pd.DataFrame:
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def fetch_table(role: str) -> pd.DataFrame:
    """The table as it is saved, with tickers as Yahoo spells them."""
    url = SOURCES[role]
    try:
        content = _get(url)
        if role == "factors":
            with tempfile.TemporaryDirectory() as scratch:
                (Path(scratch) / "factors.zip").write_bytes(content)
                return read_factors(Path(scratch) / "factors.zip", ReadOptions()).round(10).reset_index()
        table = read_csv(io.BytesIO(content))
        if role == "sectors":
            table = table[["Symbol", "Security", "GICS Sector"]].set_axis(["ticker", "name", "sector"], axis=1)
        else:
            table = read_membership(table, pd.Index([]), ReadOptions())
        if table.empty:
            raise FetchError("the table is empty")
        return table.assign(ticker=table["ticker"].map(yahoo_symbol))
    except FetchError as error:
        raise FetchError(f"The {role} could not be fetched from {url}: {error}.") from error
    except (InputError, KeyError, ValueError) as error:
        raise FetchError(f"The {role} at {url} are not in the form we know: {error}") from error
