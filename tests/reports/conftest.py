import shutil

import pandas as pd
import pytest

import clustertrader as ct
from tests.reports.browsing import MARKUP

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="package")
def market():
    """A ticker, a company and a sector carry markup. The ticker's jump gets it named in the notes."""
    plain = ct.synthetic_market(24, 1.2)
    close = plain.close.rename(columns={"SYN0000": MARKUP})
    close.loc["2000-11-01":, MARKUP] *= 2
    sectors = pd.DataFrame({"ticker": close.columns, "name": f"Acme {MARKUP}", "sector": plain.sectors.to_numpy()})
    return ct.Market(close, sectors=sectors.replace({"sector": {"Energy": f"Oil {MARKUP}"}}), synthetic=True)
