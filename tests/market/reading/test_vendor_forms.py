"""Further forms of each kind in cases/."""

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from tests.market.reading.samples import (
    CLOSE,
    DAYS,
    LONG,
    OPEN,
    SECTORS,
    TICKERS,
    refusal,
    rows_of,
    same,
    saved,
    text_of,
)

PAIR = CLOSE[["BRK.B", "NA"]]


def side_by_side(header, spelling="%d.%m.%Y", opens=False, gap=False):
    """BRK.B lacks a day, so its rows run ahead of NA's and end sooner."""
    blocks = []
    for ticker in PAIR:
        block = pd.concat([OPEN[ticker]] * opens + [CLOSE[ticker]], axis=1).dropna()
        dates = (
            block.index.strftime(spelling) if spelling else (block.index - pd.Timestamp("1899-12-30")).days.astype(str)
        )
        blocks += [block.set_axis(dates).reset_index(), *[pd.Series([""])] * gap]
    return header + "\n" + pd.concat(blocks, axis=1).to_csv(header=False, index=False)


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Date,BRK.B,Date,NA", {}),
        ("Date,BRK.B,Date.1,NA", {"spelling": "%Y%m%d"}),
        ("Date,BRK.B,Date,NA", {"spelling": None}),
        (",BRK.B,,NA", {}),
        ("BRK.B,,NA,", {}),
        ("BRK.B,Close,NA,Close", {}),
        ("BRK.B_date,BRK.B_close,NA_date,NA_close", {}),
        ("BRK.B,,NA,\nDate,Close,Date,Close", {"spelling": "%m/%d/%Y 16:00:00"}),
        ("BRK.B,,NA,\nDate,Close,Date,Close", {"spelling": None}),
        (",BRK.B,,NA\nDate,Close,Date,Close", {}),
        ("BRK.B,,,,NA,,,\nDate,PX_OPEN,PX_LAST,,Date,PX_OPEN,PX_LAST,", {"opens": True, "gap": True}),
        ("BRK.B,,,NA,,\n,Last Price,,,Last Price,\nDates,PX_LAST,,Dates,PX_LAST,", {"gap": True}),
    ],
)
def test_a_date_column_per_stock(tmp_path, header, form):
    content = side_by_side(header, **form)
    market = ct.Market(path := saved(tmp_path, content))
    same(market.close, PAIR)
    if "opens" in form:
        same(market.open, OPEN[PAIR.columns])
    if "\n" not in header:
        same(ct.Market(pd.read_csv(path, keep_default_na=False)).close, PAIR)
    pd.DataFrame(line.split(",") for line in content.splitlines()).to_excel(
        tmp_path / "a.xlsx", header=False, index=False
    )
    same(ct.Market(tmp_path / "a.xlsx").close, PAIR)


def test_other_dates_beside_the_prices_start_no_table():
    one = pd.DataFrame({"Close": CLOSE["NA"], "Settles": DAYS.shift(2), "Volume": 5}).reset_index()
    assert ct.Market(one).close["STOCK"].tolist() == CLOSE["NA"].tolist()
    same(ct.Market(LONG.assign(exdate=DAYS[0], weight=1.0)).close, CLOSE)


@pytest.mark.parametrize(
    "header",
    [
        "Name,Berkshire,National Bank\nCode,BRK.B,NA\nCURRENCY,U$,C$",
        "Ticker,BRK.B,NA\nSector,Finance,Banks\nExchange,NYSE,TSX",
        "Date,BRK.B,NA\nName,Berkshire,National Bank",
        "Prices\n,BRK.B,NA\nCurrency,USD,CAD\nField,Close,Close",
        "Field,PX_LAST,PX_LAST\nName,Berkshire,National Bank\nTicker,BRK.B,NA",
        "Security,BRK.B,NA\n,Last Price,Last Price\nDates,PX_LAST,PX_LAST",
        "Code,BRK.B,NA\nName,Berkshire,National Bank\nDate,Close,Close",
        "Start,2023-01-02,\n,BRK.B,NA",
    ],
)
def test_several_header_rows(tmp_path, header):
    same(ct.Market(saved(tmp_path, f"{header}\n{PAIR.to_csv(header=False)}")).close, PAIR)


def test_three_levels_and_a_failed_request(tmp_path):
    levels = [("BRK.B", "Last Price", "PX_LAST"), ("NA", "Last Price", "PX_LAST")]
    same(ct.Market(PAIR.set_axis(pd.MultiIndex.from_tuples(levels), axis=1)).close, PAIR)
    rows = PAIR.assign(failed=["$$ER: INVALID CODE"] + [""] * 29).to_csv(header=False)
    header = "Name,Berkshire,National Bank,#ERROR\nCode,BRK.B,NA,\nCURRENCY,U$,C$,\n"
    same(ct.Market(saved(tmp_path, header + rows)).close, PAIR)


SUNDAY_WEEK = CLOSE.set_axis(DAYS - pd.Timedelta(days=1))


@pytest.mark.parametrize(
    "stamps",
    [
        lambda days: days,
        lambda days: days + pd.Timedelta("14:30:00"),
        lambda days: (days + pd.Timedelta("15:00:00")).tz_localize("Asia/Riyadh"),
        lambda days: (days + pd.Timedelta("17:25:00")).tz_localize("Asia/Jerusalem").tz_convert("UTC"),
        lambda days: days.tz_localize("Asia/Riyadh").tz_convert("UTC"),
        lambda days: (days - pd.Timestamp("1899-12-30")).days,
    ],
)
def test_sunday_to_thursday(tmp_path, stamps):
    frame = SUNDAY_WEEK.set_axis(stamps(SUNDAY_WEEK.index))
    for source in (frame, saved(tmp_path, frame.to_csv())):
        same(ct.Market(source).close, SUNDAY_WEEK)


def test_a_filled_friday_and_saturday_are_no_sessions():
    assert ct.Market(SUNDAY_WEEK.asfreq("D", method="ffill")).dates.tolist() == SUNDAY_WEEK.index.tolist()


@pytest.mark.parametrize(
    "numbers",
    [
        *(DAYS.as_unit(unit).astype("int64") for unit in ("s", "ms", "us", "ns")),
        DAYS.as_unit("s").astype("int64") + 0.0,
        *((DAYS - pd.Timestamp(epoch)).days for epoch in ("1899-12-30", "1960-01-01", "1970-01-01")),
        (DAYS - pd.Timestamp("1899-12-30")).days + 0.6667,
        DAYS.strftime("%Y%m%d160000").astype("int64"),
    ],
)
def test_numeric_dates(tmp_path, numbers):
    frame = CLOSE.set_axis(numbers.rename("date"))
    for source in (frame, saved(tmp_path, frame.to_csv())):
        same(ct.Market(source).close, CLOSE)


def test_files_by_period_and_strays(tmp_path, caplog):
    for month, rows in CLOSE.groupby(DAYS.month):
        rows.to_csv(tmp_path / f"{month}.csv")
    same(ct.Market(tmp_path).close, CLOSE)
    (folder := tmp_path / "stocks").mkdir()
    for ticker in CLOSE:
        CLOSE[ticker].rename("Close").to_csv(folder / f"{ticker}.csv")
    strays = {
        "NA_dividends.csv": "Date,Dividends\n2023-01-05,0.2\n",
        "NA-signals.csv": CLOSE["NA"].to_frame("close").assign(score=1).to_csv(),
        "account.csv": CLOSE.iloc[:, :2].set_axis(["Equity", "Cash"], axis=1).to_csv(),
        "log.csv": "date,ticker,side\n2023-01-05,NA,buy\n",
        "holdings_2023-01-05.csv": "ticker,price\nNA,5.5\nCASH,1\n",
        "trades.csv": "date,ticker,price\n2023-01-05,NA,5.5\n",
        "NA.alerts.csv": "date,close\n2023-01-05,0\n",
        "empty.csv": "",
    }
    for name, content in strays.items():
        saved(folder, content, name)
    same(ct.Market(folder).close, CLOSE)
    assert all(name in caplog.text for name in strays)
    CLOSE["NA"].rename("Close")[::5].to_csv(folder / "WEEKLY.csv")
    assert "WEEKLY.csv: the rows are weekly" in refusal(folder)


def test_a_ticker_written_once_per_block(tmp_path):
    LONG.set_index(["ticker", "date"]).sort_index().to_excel(tmp_path / "merged.xlsx")
    same(ct.Market(tmp_path / "merged.xlsx").close, CLOSE)


def test_rows_that_differ_are_told_apart():
    twice = pd.concat([LONG.assign(Exchange="NYSE"), LONG[:1].assign(Exchange="LSE", close=5.0)])
    assert "differ in Exchange: keep NYSE or LSE only" in refusal(twice)


def test_a_funds_holdings_as_sectors(tmp_path):
    rows = [["Ticker", "Name", "Sector", "Weight (%)"], ["USD", "USD CASH", "Cash and/or Derivatives", "0.2"]]
    rows += [[ticker.replace(".B", "B"), name, sector, "20"] for ticker, name, sector in SECTORS.to_numpy()]
    small_print = '"Small print.\nThe Fund, its Adviser, Example, Inc., and others, if any, say so.\nEnd."\n'
    path = saved(tmp_path, 'A Fund\nInception Date,"May 15, 2000"\n\xa0\n' + text_of(rows) + "\xa0\n" + small_print)
    assert ct.Market(CLOSE, sectors=path).sectors.tolist() == SECTORS["sector"].tolist()


@pytest.mark.parametrize(
    "content",
    [
        'date,tickers\n2023-01-02,"BRK-B,NA"\n2023-01-16,"NA, TRUE"\n2023-02-01,"BRK-B,NA,TRUE"',
        "Date;Constituents\n01.02.2023;BRK.B,NA,TRUE\n16.01.2023;NA,TRUE\n02.01.2023;BRK.B,NA",
        "date,tickers\n2023-01-02,BRK.B NA\n2023-01-16,NA TRUE\n2023-02-01,BRK.B NA TRUE",
        "date,members\n2023-01-02,\"['BRK.B', 'NA']\"\n2023-01-16,\"['NA', 'TRUE']\"\n2023-02-01,BRK.B|NA|TRUE",
        "date,ticker\n20230102,BRK.B\n20230102,NA\n20230116,NA\n20230116,TRUE\n20230201,BRK.B\n20230201,NA\n20230201,TRUE",
        "date,ticker,in_sp500\n20230102,BRK.B,1\n20230102,NA,1\n20230116,NA,1\n20230116,TRUE,1\n20230116,BRK.B,0\n"
        "20230201,BRK.B,1\n20230201,NA,1\n20230201,TRUE,1",
        'date,add,remove\n2023-01-02,"BRK.B,NA",\n2023-01-16,TRUE,BRK.B\n2023-02-01,BRK.B,-',
        "Date,Added,,Removed,\n,Ticker,Security,Ticker,Security\n2023-01-02,BRK.B,B\n2023-01-02,NA,N\n"
        "2023-01-16,TRUE,T,BRK.B,B\n2023-02-01,BRK.B,B",
        "date,ticker,kind\n20230102,BRK.B,in\n20230102,NA,in\n20230116,TRUE,in\n20230116,BRK.B,out\n20230201,BRK.B,in",
        "Effective Date,Added,Removed\n2023-02-01,BRK.B,\n2023-01-16,TRUE,BRK.B\n2023-01-02,BRK.B,\n2023-01-02,NA,",
        "date,symbol,action\n20230102,BRK.B,add\n20230102,NA,Added\n20230116,TRUE,add\n20230116,BRK.B,Deleted\n"
        "20230201,BRK.B,add",
    ],
)
def test_membership_as_lists_or_changes(tmp_path, content):
    spans = ct.Market(CLOSE, membership=saved(tmp_path, content)).membership
    expected = ["BRK.B,2023-01-02,2023-01-16", "BRK.B,2023-02-01,", "NA,2023-01-02,", "TRUE,2023-01-16,"]
    assert sorted(map(",".join, rows_of(spans, False)[1:])) == expected


def test_membership_that_leaves_the_members_open(tmp_path):
    changes = saved(tmp_path, "date,added,removed\n2023-01-16,TRUE,NA\n")
    assert "not the members at the start, so 0700, 7203.T, BRK.B" in refusal(CLOSE, membership=changes)
    spans = ct.Market(CLOSE[["NA", "TRUE"]], membership=changes).membership
    assert rows_of(spans, False)[1:] == [["NA", "", "2023-01-16"], ["TRUE", "2023-01-16", ""]]
    assert "one date only" in refusal(CLOSE, membership=pd.DataFrame({"date": DAYS[:5], "ticker": TICKERS}))


@pytest.mark.parametrize(("encoding", "sector"), [("cp932", "輸送用機器"), ("cp1251", "Финансы"), ("euc-kr", "금융업")])
def test_other_encodings(tmp_path, encoding, sector):
    path = saved(tmp_path, SECTORS[["ticker"]].assign(sector=sector).to_csv(index=False).encode(encoding))
    assert "`encoding=" in refusal(CLOSE, sectors=path)
    assert np.all(ct.load_market(CLOSE, sectors=path, encoding=encoding).sectors == sector)


@pytest.mark.parametrize("sector", ["¥18 €", "Clôture €", "£ 65€", "É"])
def test_a_short_utf_8_file_is_never_taken_for_windows_1252(tmp_path, sector):
    path = saved(tmp_path, SECTORS[["ticker"]].assign(sector=sector).to_csv(index=False).encode())
    assert np.all(ct.load_market(CLOSE, sectors=path).sectors == sector)
