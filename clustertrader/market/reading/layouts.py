"""Recognising how a price table is laid out: wide, long, one instrument, or fields by ticker."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from clustertrader.market.fields import FIELDS
from clustertrader.market.reading.cells import MISSING, distinct_texts, texts_of
from clustertrader.market.reading.numbers import read_numbers
from clustertrader.market.reading.options import (
    ACTIONS,
    ALSO_TICKERS,
    COLUMN_NAMES,
    PRICES,
    ReadOptions,
    log,
    plain_name,
)
from clustertrader.market.reading.table import Table

_CLOSES = {"close", "adjusted_close"}
# Headers that show a table to be about one instrument. OPEN and LOW do not: they are tickers.
_NOT_TICKERS = re.compile(
    "volume[n]?|wolumen|umsatz|kurs|schluss(kurs|preis)?|zamkniecie|cierre|[uú]ltimo|cl[oô]ture|dernier|chiusura"
    "|fechamento|slotkoers|終値|出来高|收盘价?|成交量|종가|returns?|change"
)
_FIELD = (
    r"(?:adj\w*[._ ]?)?(?:close|open|high|low)|adjusted|volume|traded[_ ]value|dividends|stock splits|capital gains"
)
_FLATTENED = [
    re.compile(rf"(?i)(.+?)[._ ]({_FIELD})"),
    re.compile(rf"(?i)({_FIELD})[._ ](.+)"),
    re.compile(r"\('(.+)', '(.+)'\)"),
]
_TICKER = re.compile(r"[A-Z^]{1,5}([-.=][A-Z]+)?|\w*\d[\w.]*|[a-zA-Z]")
_NUMBER = re.compile(r"(\W{0,3}|[A-Z]{3} |[A-Z]+\$|kr\W*|Fr\W*|Rs\W*)\d[\d\W]*([eE][-+]?\d+| \D+|[a-z円元]+)?|[iI]nf")
_NOT_ALWAYS_TICKERS = ("code", "tic", "ric", "stock", "members", "constituents")
_ROW_NUMBERS = ("", "index", "level0", "row", "no", "id")


@dataclass(frozen=True)
class Layout:
    """For each field, the columns that hold it by ticker. A long table has a ticker column instead."""

    kind: str
    fields: dict[str, list[tuple[str, int]]]
    ticker_column: int | None = None


def find_layout(
    table: Table, date_column: int, day_count: int, instrument: str, wanted: str, options: ReadOptions
) -> Layout:
    """Where `wanted` and what goes with it stand. `instrument` names a stock that the table does not name."""
    columns = [i for i in range(len(table.headers)) if i != date_column]
    if len(table.headers[0]) > 1:
        labels = {i: table.headers[i] for i in columns if all(table.headers[i][-2:])}
        return _by_field(table, labels, wanted, options)
    names = ["" if i == date_column or name.startswith("Unnamed: ") else name for i, name in enumerate(table.names)]
    dates_repeat = day_count < 0.75 * len(table.cells)
    worded = _worded_columns(table, columns, any if dates_repeat else all)
    ticker = _ticker_column(names, worded, dates_repeat, options)
    found = _find_fields(names, wanted, options)
    if ticker is not None and len(columns) == 2 and not found:
        value = sum(columns) - ticker
        if plain_name(names[value]) in ("0", "value") or wanted not in PRICES:  # pandas' stack and melt give these
            found = {wanted: value}
    lacks_opens = wanted == "open" and not found.keys() & {"open", "adjusted_open"}
    if lacks_opens and "close" in found and "close" not in plain_name(names[found["close"]]):  # such as "Price"
        found["open"] = found.pop("close")
    if found and (ticker is not None or not _are_tickers(found, names, wanted, options)):
        _check_found(table, found.keys(), wanted, options)
        if "close" in found:
            _refuse_twins(table, found["close"])
        fields = {field: [(instrument, column)] for field, column in found.items()}
        return Layout("one instrument" if ticker is None else "long", fields, ticker)

    if ticker is not None or (worded and dates_repeat):
        advice = f"Name the columns with `columns={{'ticker': NAME, '{wanted}': NAME}}`."
        raise table.unfit(f"looks like a row per date and ticker, with the columns {table.listing()}. {advice}")
    for column in worded:
        log.info("%s: the column '%s' holds no numbers and was skipped.", table.source, names[column])
    return _wide(table, [i for i in columns if i not in worded], names, wanted, options)


def _wide(table: Table, columns: list[int], names: list[str], wanted: str, options: ReadOptions) -> Layout:
    """Each of these columns is a stock, or one of a stock's fields under a header such as AAPL_Close."""
    columns = [i for i in columns if not (plain_name(names[i]) in _ROW_NUMBERS and _is_filler(table, i, names))]
    if not columns:
        raise table.unfit("there are dates but no prices." if wanted in PRICES else "there are dates but no values.")
    for pattern in _FLATTENED:
        if all(pattern.fullmatch(names[i]) for i in columns):
            return _by_field(table, {i: tuple(pattern.findall(names[i])[0]) for i in columns}, wanted, options)
    if 1 < len(columns) < 15 and (
        any(_NOT_TICKERS.fullmatch(plain_name(names[i])) for i in columns) or _looks_like_bars(table, columns, options)
    ):
        roles = "'close': NAME, 'open': NAME" if wanted in PRICES else f"'{wanted}': NAME"
        raise table.unfit(
            f"the columns ({', '.join(names[i] for i in columns)}) look like the fields of one instrument, "
            f"under names we do not know. Name them with `columns={{{roles}}}`."
        )
    return Layout("wide", {wanted: [(names[i], i) for i in columns]})


def _find_fields(names: list[str], wanted: str, options: ReadOptions) -> dict[str, int]:
    """Each column that bears on `wanted`, by role."""
    if wanted not in ("close", *FIELDS) or (wanted in FIELDS and FIELDS[wanted].holds):
        return options.find_all([wanted], names) or options.find_all([*PRICES, *FIELDS], names)
    chosen = dict(options.columns)
    if plain_name(chosen.get("close")) in COLUMN_NAMES["adjusted_close"]:  # the opens must still be scaled to it
        chosen["adjusted_close"] = chosen.pop("close")
        options = replace(options, columns=chosen)
    adjusted = [role for role in COLUMN_NAMES if role.startswith("adjusted_")]
    found = options.find_all(["close", *FIELDS, *adjusted, *ACTIONS, "delisting_return"], names)
    if "close" in chosen and not chosen.keys() & {"adjusted_close", "adjusted_open"}:
        # The user's choice stands. It may hold the dividends already, which no jump would show.
        unwanted = adjusted + (ACTIONS if "adjusted_close" in found else ["dividend", "return_factor"])
        found = {role: column for role, column in found.items() if role in chosen or role not in unwanted}
    return found


def _check_found(table: Table, roles: Collection[str], wanted: str, options: ReadOptions) -> None:
    if wanted in roles or f"adjusted_{wanted}" in roles:
        return
    if wanted == "traded_value" and "volume" in roles and _CLOSES.intersection(roles):
        return
    if wanted == "close" and "return" in roles:
        raise table.unfit(
            f"it holds returns ({table.names[options.find('return', table.names) or 0]}); prices are needed."
        )
    lacking = "opens" if wanted == "open" else wanted
    raise table.unfit(f"has no {lacking}. It has: {table.listing()}. Name it with `columns={{'{wanted}': NAME}}`.")


def _refuse_twins(table: Table, close: int) -> None:
    name = table.names[close]
    twins = [i for i, other in enumerate(table.names) if re.fullmatch(rf"{re.escape(name)}(\.\d+)?", other)]
    if any(not table.column(twin).equals(table.column(close)) for twin in twins[1:]):
        raise table.error(f"two columns are called {name}, and nothing names their stocks. Add a row of tickers above.")


def _are_tickers(found: dict[str, int], names: list[str], wanted: str, options: ReadOptions) -> bool:
    """Whether headers such as OPEN, LOW or PRC stand among other tickers, or are no sign of one instrument."""
    plain = [plain_name(name) for name in names]
    telling = {role: column for role, column in found.items() if role in (*PRICES, wanted)}
    if not telling:  # a column of volumes is no table of spreads, but an index may be called anything
        is_index = wanted in PRICES and len(found) == 1
        return (
            is_index or sum(map(bool, names)) > len(found) or all(_TICKER.fullmatch(names[i]) for i in found.values())
        )
    if telling.keys() & options.columns.keys() or any(
        plain[i] not in ALSO_TICKERS if role in PRICES else not _TICKER.fullmatch(names[i])
        for role, i in telling.items()
    ):
        return False
    if sum(map(bool, names)) == 1 or ("high" in plain and "low" in plain and len(names) < 15):
        return False
    if any(map(_NOT_TICKERS.fullmatch, plain)) or ("prc" in plain and found.keys() & {"return", "price_divisor"}):
        return False
    return "close" not in found or names[found["close"]].isupper() or len(names) >= 15


def _worded_columns(table: Table, columns: list[int], rule: Callable[[Iterable[bool]], bool]) -> list[int]:
    """The columns in which `any`, or `all`, of the cells hold words rather than numbers."""

    def is_worded(texts: np.ndarray) -> bool:
        filled = [text for text in texts if not re.match(MISSING, text)]
        return bool(filled) and rule(not _NUMBER.fullmatch(text) for text in filled)

    kinds = table.cells.dtypes.tolist()
    untyped = [i for i in columns if kinds[i].kind not in "fiu"]
    rows = np.unique(np.r_[:3, : len(table.cells) : len(table.cells) // 5 + 1].clip(max=len(table.cells) - 1))
    likely = [i for i, texts in zip(untyped, table.texts(rows, untyped).T, strict=True) if is_worded(texts)]
    return [i for i in likely if is_worded(distinct_texts(table.column(i))[1])]


def _ticker_column(names: list[str], worded: list[int], dates_repeat: bool, options: ReadOptions) -> int | None:
    named = options.find("ticker", names)
    if named is None:  # an unnamed level of a pandas index
        return next((i for i in worded if plain_name(names[i]) in ("", "level1") and (dates_repeat or i < 2)), None)
    is_unsure = plain_name(names[named]) in _NOT_ALWAYS_TICKERS and "ticker" not in options.columns
    return None if is_unsure and not (dates_repeat or named in worded) else named


def _is_filler(table: Table, column: int, names: list[str]) -> bool:
    """Whether a column without a name of its own is empty or only numbers the rows."""
    texts = [text for text in texts_of(table.column(column)) if text]
    if all(text.isdecimal() for text in texts):
        steps = np.diff([float(text) for text in texts])
        if not names[column] or (len(steps) and set(np.abs(steps)) == {1}):
            return True
    if not names[column]:
        raise table.error("holds values but has no header.", column=column)
    return False


def _by_field(table: Table, labels: dict[int, tuple[str, ...]], wanted: str, options: ReadOptions) -> Layout:
    """Columns labelled by field and ticker, in any order. Of further labels, the ticker is the one that varies most."""
    levels = [list(dict.fromkeys(level)) for level in zip(*labels.values(), strict=True)] or [[], []]
    found = [_find_fields(names, wanted, options) for names in levels]
    signs = [
        (len(roles.keys() & {*PRICES, wanted}), "close" in roles, -len(names))
        for roles, names in zip(found, levels, strict=True)
    ]
    level = signs.index(max(signs))
    _check_found(table, found[level], wanted, options)
    stocks = max((other for other in range(len(levels)) if other != level), key=lambda i: (len(levels[i]), i))
    fields = {
        field: [(label[stocks], i) for i, label in labels.items() if label[level] == levels[level][position]]
        for field, position in found[level].items()
    }
    return Layout("fields by ticker", fields)


def _looks_like_bars(table: Table, columns: list[int], options: ReadOptions) -> bool:
    """Whether four columns behave as a high, a low and two prices that wander between them."""
    names = [table.names[i] for i in columns]
    if len(columns) < 4 or (all(map(_TICKER.fullmatch, names)) and not set("ohlc") <= set(map(str.lower, names))):
        return False
    values = read_numbers(table.keep(slice(250)), columns, options, strict=False)
    for four in combinations(range(len(columns)), 4):
        bars = values[:, four][np.isfinite(values[:, four]).all(axis=1)]
        if len(bars) < 5 or bars.min() <= 0:
            continue
        low, first, second, high = bars[:, np.argsort(bars.mean(axis=0))].T
        bounded = np.mean((high == bars.max(axis=1)) & (low == bars.min(axis=1))) > 0.95
        # A day's range is about as wide as its move. Separate stocks keep further apart.
        narrow = np.mean(high - low) < 4 * np.abs(np.diff(first)).mean()
        if bounded and narrow and np.mean(np.diff(first > second)) > 0.2:
            return True
    return False
