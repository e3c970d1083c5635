"""The index tables. The rows have the form, and the kinds of error, of the real sources."""

import shutil
import sys
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest

from clustertrader.errors import InputError
from clustertrader.market.download import sp500_tables

HERE = Path(__file__).parent
MEMBERS = """symbol,cik,name,sector,date_added,date_removed,created_at
FB,1,,energy,2013-12-23,2022-06-08*,2013-12-20
META,1,,energy,2013-12-23,,2022-06-08
WLP,2,,energy,2007-03-05*,2014-12-06*,2007-03-05
ANTM,2,,energy,2002-07-25,2022-06-28*,2014-12-06
ELV,2,,energy,2002-07-25,,2022-06-28
FISV,3,,energy,2001-04-02,,2007-03-05
FI,3,,energy,2001-04-02,2025-11-11*,2023-06-08
PX,4,,energy,1992-07-01,2018-11-01*,2007-03-05
LIN,5,,energy,1992-07-01,,2018-11-01
Q,6,,communication_services,2007-03-05*,2011-03-31,2007-03-05
Q,7,,health_care,2017-08-29,2017-11-15,2017-08-29
IQV,7,,health_care,2017-08-29,,2017-11-15
Q,8,,information_technology,2025-11-03,,2025-11-05
DELL,9,,energy,2007-03-05*,2013-10-29,2007-03-05
DELL,10,,energy,2024-09-23,,2024-09-21
MNST,11,,industrials,2007-03-05*,2009-01-02*,2007-03-05
MWW,11,,industrials,2009-01-02*,2011-12-16,2009-01-02
MNST,12,,consumer_staples,2012-06-28,,2012-06-30
GOOG,13,G (Class C),energy,2014-04-03,,2007-03-05
GOOGL,13,G (Class A),energy,2006-04-03,,2014-04-03
AMD,14,,energy,2007-03-05*,2013-09-20,2007-03-05
AMD,14,,energy,2017-03-20,,2017-03-18
TROW,15,,energy,2019-07-29,,2007-03-05
MXB,16,,energy,2010-01-22*,2010-07-12*,2010-01-22
MSCI,16,,energy,2018-04-04,,2018-04-03
HLT,17,,energy,2007-03-05*,2008-01-22*,2007-03-05
HLT,18,,energy,2017-06-19,,2017-06-17
"""
EARLY_MEMBERS = """ticker,start_date,end_date
AMD,1996-01-02,2013-09-23
GDT,1996-12-19,2006-04-24
GOOG,2006-04-03,
HLT,1996-01-02,2007-10-25
META,2022-06-09,
Q,2000-07-06,2011-04-01
TROW,1999-10-13,
"""


@pytest.fixture
def index(server):
    server.tables["/members"] = MEMBERS.encode()
    server.tables["/early-members"] = EARLY_MEMBERS.encode()
    return sp500_tables("data")


@pytest.mark.parametrize(
    ("ticker", "spans"),
    [
        ("META", ["2013-12-23 to now"]),  # FB until 2022
        ("FB", []),
        ("ELV", ["2002-07-25 to now"]),  # renamed twice
        ("FISV", ["2001-04-02 to now"]),  # to FI and back
        ("LIN", ["1996-01-02 to now"]),  # Praxair, under a new filer number
        ("IQV", ["2017-08-29 to now"]),
        ("Q", ["2025-11-03 to now"]),  # newer than the older table, and the ticker's third holder
        ("Q (to 2011)", ["2000-07-06 to 2011-03-31"]),
        ("DELL", ["2024-09-23 to now"]),
        ("MNST", ["2012-06-28 to now"]),  # once Monster Worldwide's ticker
        ("GOOG", ["2014-04-03 to now"]),  # two classes of one company
        ("GOOGL", ["2006-04-03 to now"]),
        ("AMD", ["1996-01-02 to 2013-09-20", "2017-03-20 to now"]),
        ("TROW", ["1999-10-13 to now"]),  # misdated to 2019
        ("MSCI", ["2018-04-04 to now"]),  # wrongly listed in 2010, as MXB
        ("HLT (to 2008)", ["1996-01-02 to 2007-10-25"]),  # its exit was noticed months late
        ("GDT (to 2006)", ["1996-12-19 to 2006-04-24"]),  # gone before filer numbers and sectors begin
    ],
)
def test_spans_follow_the_company(index, ticker, spans):
    rows = index.membership[index.membership["ticker"] == ticker].to_numpy()
    assert [f"{start:%F} to {'now' if pd.isna(end) else f'{end:%F}'}" for _, start, end in rows] == spans


def test_renames_and_sectors(index):
    renames = {f"{old} {new}": f"{date:%F}" for old, new, date in index.renames.to_numpy()}
    assert renames.keys() == {"FB META", "WLP ANTM", "ANTM ELV", "FI FISV", "PX LIN", "Q IQV", "MNST MWW"}
    assert renames["ANTM ELV"] == "2022-06-28"
    sectors = index.sectors.set_index("ticker")["sector"]
    assert sectors[["MWW", "MNST", "Q"]].tolist() == ["Industrials", "Consumer Staples", "Information Technology"]
    assert set(index.members(pd.Timestamp("1996-01-02"))) <= set(sectors.index)


def test_one_class_leaving_is_not_a_rename(server):
    server.tables["/members"] += (
        b"FOX,8,Fox (Class B),energy,2019-03-19,2023-01-03,2019-03-19\n"
        b"FOXA,8,Fox (Class A),energy,2019-03-19,,2019-03-19"
    )
    assert sp500_tables("data").renames["old"].tolist() == ["OLD"]


def test_the_tables_are_cached_and_need_no_yahoo(yahoo, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "yfinance", None)
    fetched = sp500_tables("data")
    assert fetched.members(pd.Timestamp("2023-06-15")) == ["AAA", "BRK-B", "NA"] and yahoo.asked == []
    server.tables = {}
    assert sp500_tables("data").notes == []
    kept = sp500_tables("data", max_age=timedelta(0))
    assert "503" in kept.notes[0] and kept.membership.equals(fetched.membership)
    with pytest.raises(InputError, match="members could not be fetched"):
        sp500_tables("elsewhere")
    shutil.copytree(HERE / "saved_by_0_1_0", "old")
    assert sp500_tables("old").members(pd.Timestamp("2023-06-15")) == ["AAA", "BRK-B", "NA"]
