"""Every kind of table, saved in every way, reads like the clean one."""

import bz2
import csv
import gzip
import lzma
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clustertrader as ct
from tests.market.reading.samples import (
    CLOSE,
    FACTORS,
    FIELDS,
    LONG,
    MEMBERSHIP,
    OPEN,
    SECTORS,
    TICKERS,
    dates,
    each_cell,
    numbers,
    refusal,
    rows_of,
    same,
    saved,
    text_of,
)

TABLES = {
    "wide": (CLOSE, True),
    "long": (LONG, False),
    "yfinance": (FIELDS, True),
    "sectors": (SECTORS, False),
    "membership": (MEMBERSHIP, False),
    "factors": (FACTORS, True),
}


def assert_reads_clean(kind, source):
    if kind in ("wide", "long", "yfinance"):
        market = ct.load_market(source)
        same(market.close, CLOSE)
        if kind != "wide":
            same(market.open, OPEN)
        return
    market = ct.load_market(CLOSE, **{kind: source})
    if kind == "sectors":
        assert market.sectors.to_dict() == dict(zip(TICKERS, SECTORS["sector"], strict=True))
        assert market.names.tolist() == SECTORS["name"].tolist()
    elif kind == "membership":
        assert sorted(rows_of(market.membership, False)) == sorted(rows_of(MEMBERSHIP, False))
    else:
        same(market.factors, FACTORS / 100)


def european(cell):
    return f"{float(cell):,}".translate(str.maketrans(",.", ".,"))


def without_trailing_blanks(rows):
    return "\n".join(line.rstrip(",") for line in text_of(rows).splitlines())


def header_in_capitals(rows):
    return [[f" {name.upper().replace('_', ' ')} " for name in rows[0]], *rows[1:]]


SAVINGS = {
    "clean": text_of,
    "semicolons and dots": lambda rows: text_of(rows, ";"),
    "tabs": lambda rows: text_of(rows, "\t"),
    "pipes": lambda rows: text_of(rows, "|"),
    "all quoted": lambda rows: text_of(rows, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda rows: text_of(numbers(rows, european), ";"),
    "quoted decimal commas": lambda rows: text_of(numbers(rows, european)),
    "thousands commas": lambda rows: text_of(numbers(rows, lambda cell: f"{float(cell):,}")),
    "thousands spaces": lambda rows: text_of(numbers(rows, lambda cell: european(cell).replace(".", "\xa0")), ";"),
    "dollars": lambda rows: text_of(numbers(rows, lambda cell: f"${cell}")),
    "euros in cp1252": lambda rows: text_of(numbers(rows, lambda cell: f"{european(cell)} €"), ";").encode("cp1252"),
    "brackets": lambda rows: text_of(each_cell(rows, r"-[\d.]+", lambda cell: f"({cell[1:]})")),
    "byte-order mark": lambda rows: text_of(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: text_of(rows, "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": lambda rows: text_of(rows).replace("\n", "\r\n"),
    "old mac": lambda rows: text_of(rows).replace("\n", "\r"),
    "header case": lambda rows: text_of(header_in_capitals(rows)),
    "titles": lambda rows: "Sector data, from the desk\nExported,2024-11-13\n2024-11-13,500 stocks\n\n" + text_of(rows),
    "titles over semicolons": lambda rows: "Data, daily, adjusted\n" + text_of(numbers(rows, european), ";"),
    "padded title": lambda rows: text_of([["2024-11-13"] + [""] * (len(rows[0]) - 1), *rows]),
    "footers": lambda rows: text_of([*rows, [], ["Total", "", "99.5"], ["Source: a vendor", " 2024"]]),
    "empty rows": lambda rows: text_of([*rows[:4], [], [""] * len(rows[0]), *rows[4:], []]),
    "trailing separators": lambda rows: text_of([[*row, ""] for row in rows]),
    "trailing separators below the header": lambda rows: text_of([rows[0], *([*row, ""] for row in rows[1:])]),
    "trailing separator in the header": lambda rows: text_of([[*rows[0], ""], *rows[1:]]),
    "trailing blanks dropped": without_trailing_blanks,
    "#N/A": lambda rows: text_of([*rows[:3], *each_cell(rows[3:], "", lambda _: "#N/A")]),
    "serial dates": lambda rows: text_of(
        each_cell(rows, r"\d{4}-.*", lambda cell: str((pd.Timestamp(cell) - pd.Timestamp("1899-12-30")).days))
    ),
} | {
    spelling: lambda rows, spelling=spelling: text_of(dates(rows, spelling))
    for spelling in (
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%Y%m%d", "%Y/%m/%d", "%d-%b-%y", "%d%b%Y"),
        *("%b %d, %Y", "%A, %d %B %Y", "%Y-%m-%d 00:00:00+09:00", "%Y-%m-%dT16:00:00-05:00"),
    )
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", TABLES)
def test_text_files(tmp_path, kind, saving):
    assert_reads_clean(kind, saved(tmp_path, SAVINGS[saving](rows_of(*TABLES[kind]))))


@pytest.mark.parametrize("kind", TABLES)
def test_formats_and_frames(tmp_path, kind):
    frame, index = TABLES[kind]
    text = frame.to_csv(index=index).encode()
    for suffix, module in (("gz", gzip), ("bz2", bz2), ("xz", lzma)):
        assert_reads_clean(kind, saved(tmp_path, module.compress(text), f"table.csv.{suffix}"))
    with zipfile.ZipFile(tmp_path / "table.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", text)
    frame.to_parquet(tmp_path / "table.parquet")
    frame.to_excel(tmp_path / "table.xlsx", index=index, startrow=2, startcol=1)
    for name in ("table.zip", "table.parquet", "table.xlsx"):
        assert_reads_clean(kind, tmp_path / name)
    for form in (frame, frame[::-1], frame.astype(object), frame.convert_dtypes(), frame.reset_index()):
        assert_reads_clean(kind, form)
    assert_reads_clean(kind, saved(tmp_path, frame[::-1].to_csv(index=index)))
    if kind != "yfinance":  # pandas' row numbers
        assert_reads_clean(kind, saved(tmp_path, (frame.reset_index() if index else frame).to_csv()))


@pytest.mark.parametrize("kind", ["wide", "long", "membership", "factors"])
def test_a_row_of_units_is_not_the_header(tmp_path, kind):
    header, *rows = rows_of(*TABLES[kind])
    assert_reads_clean(kind, saved(tmp_path, text_of([header, [""] + ["USD"] * (len(header) - 1), *rows])))


@pytest.mark.parametrize("kind", ["wide", "yfinance", "factors"])
@pytest.mark.parametrize(
    "index",
    [
        lambda days: days.tz_localize("Asia/Tokyo"),
        lambda days: days.tz_localize("Asia/Tokyo").tz_convert("UTC"),
        lambda days: days.tz_localize("America/New_York").tz_convert("UTC"),
        lambda days: days + pd.Timedelta(hours=16),
        lambda days: days.strftime("%Y-%m-%d"),
        lambda days: days.strftime("%y-%m-%d"),
        lambda days: days.strftime("%Y%m%d").astype(int),
        lambda days: days.date,
        lambda days: days.to_period("D"),
        lambda days: days.as_unit("s").astype("int64"),
    ],
)
def test_indexes(kind, index):
    frame = TABLES[kind][0]
    assert_reads_clean(kind, frame.set_axis(index(frame.index)))


def test_london_midnight_in_utc_keeps_its_day_across_the_clock_change():
    days = pd.bdate_range("2023-03-06", periods=30)
    same(ct.Market(CLOSE.set_axis(days.tz_localize("Europe/London").tz_convert("UTC"))).close, CLOSE.set_axis(days))


def test_two_digit_years_lie_in_the_past(tmp_path):
    old = CLOSE.set_axis(pd.bdate_range("1968-12-16", periods=30))
    same(ct.Market(saved(tmp_path, old.to_csv(date_format="%m/%d/%y"))).close, old)


def test_other_shapes_of_sectors_membership_and_factors():
    by_ticker = SECTORS.set_index("ticker")
    assert_reads_clean("sectors", by_ticker)
    assert_reads_clean("sectors", by_ticker.rename_axis(None))
    respelt = {700: "Media", "7203.t": "Cars", "BRK-B": "Finance", "NA": "finance ", "TRUE": "Cars"}
    for sectors in (respelt, pd.Series(respelt), respelt | {"BRK_B": "Finance"}):
        assert ct.Market(CLOSE, sectors=sectors).sectors.tolist() == SECTORS["sector"].tolist()
    assert_reads_clean("membership", MEMBERSHIP.assign(start_date=pd.to_datetime(MEMBERSHIP["start_date"])))
    assert_reads_clean("membership", MEMBERSHIP.fillna("present"))
    assert_reads_clean("factors", FACTORS / 100)
    assert_reads_clean("factors", FACTORS.astype(str) + "%")
    spans = ct.Market(CLOSE, membership=CLOSE.notna()).membership
    assert rows_of(spans[spans["ticker"] == "BRK.B"], False)[1:] == [
        ["BRK.B", "2023-01-02", "2023-01-05"],
        ["BRK.B", "2023-01-06", ""],
    ]


def test_one_workbook_holds_every_table(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        CLOSE.to_excel(book, sheet_name="Kurse")
        SECTORS.assign(ticker=[700, "7203.T", "BRK.B", "NA", True]).to_excel(book, sheet_name="Sectors", index=False)
    assert "Kurse, Sectors" in refusal(path) and "`sheet=" in refusal(path)
    market = ct.load_market(path, sectors=path, sheet="Kurse")
    same(market.close, CLOSE)
    assert market.sectors.tolist() == SECTORS["sector"].tolist()


@given(kind=st.sampled_from(list(TABLES)), data=st.data())
def test_a_damaged_file_is_read_or_refused_in_words(tmp_path_factory, kind, data):
    content = bytearray(text_of(rows_of(*TABLES[kind])[:8]).encode())
    for _ in range(data.draw(st.integers(1, 6))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 12))] = data.draw(
            st.sampled_from([b"", b",", b'"', b"\n", b"\xff", b"-"])
        )
    path = saved(tmp_path_factory.mktemp("damaged"), bytes(content))
    try:
        market = (
            ct.load_market(CLOSE, **{kind: path}) if kind in ("sectors", "membership", "factors") else ct.Market(path)
        )
    except ct.InputError as error:
        assert str(path) in str(error) or "opens" in str(error)
    else:
        assert market.dates.is_monotonic_increasing and not (market.close_values <= 0).any()


def test_a_dated_footer_is_not_a_row(tmp_path):
    assert_reads_clean("wide", saved(tmp_path, CLOSE.to_csv() + "2024-11-13,Exported by the desk\n"))


def test_rows_and_line_numbers_survive_the_borders_of_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("clustertrader.market.reading.text_files.BLOCK_BYTES", 200)
    assert_reads_clean("long", saved(tmp_path, LONG.assign(note="two\nlines").to_csv(index=False)))
    rows = rows_of(LONG, False)
    rows[10:10], rows[140] = [["A remark"]], [*rows[139], "surplus"]
    assert "line 141: 5 cells" in refusal(saved(tmp_path, text_of(rows)))
