import pandas as pd

import clustertrader as ct
from tests.toys import frame


def test_a_volume_table_is_priced_at_the_plain_close_and_replaces_the_files_own():
    bars = frame(close=[100, 101], adj_close=[90, 90.9], volume=[1, 1]).assign(ticker="A").rename_axis("date")
    market = ct.Market(bars.reset_index(), fields={"volume": pd.DataFrame({"A": [10, 20]}, bars.index)})
    assert market.field("traded_value")["A"].tolist() == [1000, 2020]


def test_a_users_row_dated_on_a_closed_day_is_known_at_the_next_session():
    close = frame(A=[1] * 6, B=[1] * 6)  # Monday is the fifth
    score = pd.DataFrame(
        {"A": [1, 2, None], "B": [1, 2, 3]}, pd.to_datetime(["2024-01-03", "2024-01-06", "2024-01-08"])
    )
    field = ct.Market(close, fields={"score": score}).field("score")
    assert field.fillna(0).T.to_numpy().tolist() == [[0, 1, 0, 0, 2, 0], [0, 1, 0, 0, 3, 0]]
