import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import clustertrader as ct
from clustertrader.cli import main
from clustertrader.files import staged_output, write_csv
from clustertrader.market.checks import suspect_prices
from tests.market.reading.samples import CLOSE, DAYS, FACTORS, MEMBERSHIP, SECTORS, same, saved


def test_check_shows_each_table_and_what_looks_wrong(cli, tmp_path):
    close = CLOSE.copy()
    close.loc[DAYS[20] :, "NA"] /= 2
    close.loc[DAYS[5] : DAYS[17], "TRUE"] = 150.0
    close.to_csv("prices.csv")
    SECTORS[1:].to_csv("sectors.csv")
    MEMBERSHIP.to_csv("members.csv")
    FACTORS[:25].to_csv("ff.csv")
    tables = ["--sectors", "sectors.csv", "--membership", "members.csv", "--factors", "ff.csv"]
    shown = " ".join(cli("check", "--prices", "prices.csv", *tables, "--to", "out/close.parquet").split())
    for part in (
        "5 tickers, 30 sessions, 2023-01-02 to 2023-02-10",
        "Without a sector: 0700",
        "6 spans of 6 tickers",
        "ff.csv lacks 5 sessions",
        "layout is wide",
        "BRK.B 2023-01-05 1",
        "TRUE 2023-01-10 12",
        "2023-01-30 NA unadjusted split",
    ):
        assert part in shown
    written = pd.read_parquet(tmp_path / "out/close.parquet")
    assert written.index.name == "date"
    same(written, close)


@pytest.mark.parametrize("rows", [1, 2])
def test_check_takes_a_few_rows_of_one_instrument(cli, tmp_path, rows):
    saved(tmp_path, "Date,Open,Close\n" + "2024-01-02,9,10\n2024-01-03,10,11\n"[: None if rows > 1 else 16], "ABC.csv")
    shown = cli("check", "--prices", "ABC.csv")
    assert f"{rows} sessions" in shown and "ABC." in shown and "Gaps: none" in shown


def test_check_never_writes_over_or_among_its_input(cli, tmp_path):
    (tmp_path / "in").mkdir()
    CLOSE[["NA"]][::-1].to_parquet("in/NA.parquet")
    before = (tmp_path / "in/NA.parquet").read_bytes()
    assert "is an input" in cli("check", "--prices", "in/NA.parquet", "--to", "in/NA.parquet", status=2)
    assert "input" in cli("check", "--prices", "in", "--to", "in/all.parquet", status=2)
    assert ".parquet" in cli("check", "--prices", "in", "--to", "all.csv", status=2)
    assert [path.read_bytes() for path in tmp_path.rglob("*.*")] == [before]


def test_a_backtest_lists_a_suspect_price_with_its_effect():
    close = pd.DataFrame(100.0, DAYS[:10], ["HELD", "OTHER", "UNHELD"])
    close.iloc[5:, [0, 2]] = 50.0
    weights = pd.DataFrame({"HELD": [0.4], "OTHER": [0.6]}, DAYS[:1])
    result = ct.backtest(ct.signals.FixedWeights(weights), ct.Market(close), fill="same-close", cost_bps=0)
    (found,) = result.suspect_prices.itertuples()
    assert (found.date, found.ticker, found.kind) == (DAYS[5], "HELD", "unadjusted split")
    assert (found.move, found.effect) == pytest.approx((-0.5, 0.4 * -0.5))
    assert any("HELD 2023-01-09" in note and "-20.00%" in note for note in result.notes)


def test_a_failed_write_changes_nothing(tmp_path):
    old = saved(tmp_path, "old", "a.csv")
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt), staged_output(folder) as stage:
            saved(stage, "new", "a.csv")
            raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "old"


def test_an_input_is_recognised_through_a_link(tmp_path):
    given = saved(tmp_path, "input", "b.csv")
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(ct.InputError, match="is an input"), staged_output(tmp_path / "link", [given]) as stage:
        saved(stage, "new", "a.csv")
        saved(stage, "new", "b.csv")
    assert given.read_text() == "input" and not (tmp_path / "a.csv").exists()


def test_names_like_formulas_stay_text(tmp_path):
    names = ["=1+1", "+A", "-B", "@C", " =D", "\tE", "EURUSD=X"]
    frame = pd.DataFrame({"=name": names, "kind": pd.Categorical(names), "value": -np.arange(7) / 3})
    write_csv(frame, tmp_path / "out.csv")
    back = pd.read_csv(tmp_path / "out.csv")
    assert back["'=name"].tolist() == back["kind"].tolist() == [f"'{name}" for name in names[:-1]] + ["EURUSD=X"]
    assert back["value"].tolist() == pytest.approx(frame["value"].tolist(), abs=1e-15)


def test_suspect_prices_are_found_in_any_column_of_a_wide_market():
    close = pd.DataFrame(100.0, pd.bdate_range("2024-01-01", periods=9), [f"T{number:03d}" for number in range(600)])
    opens = close.copy()
    close.iloc[6:, 3] = opens.iloc[6:, 3] = 50.0
    opens.iloc[2, 599] = 200.0

    found = suspect_prices(ct.Market(close, opens))

    assert found.to_numpy().tolist() == [
        [close.index[2], "T599", "stray open", 1.0, "set aside", close.index[2]],
        [close.index[6], "T003", "unadjusted split", -0.5, "booked", close.index[6]],
    ]


def test_a_ticker_is_shown_in_escapes_where_the_output_cannot_spell_it(tmp_path):
    CLOSE.rename(columns={"NA": "日立"}).to_csv(tmp_path / "prices.csv")
    outcome = CliRunner(charset="cp1252").invoke(main, ["check", "--prices", str(tmp_path / "prices.csv")])
    assert outcome.exit_code == 0 and r"\u65e5\u7acb" in outcome.output
