import pandas as pd

import clustertrader as ct
from tests.toys import frame


def test_a_volume_table_is_priced_at_the_plain_close_and_replaces_the_files_own():
    bars = frame(close=[100, 101], adj_close=[90, 90.9], volume=[1, 1]).assign(ticker="A").rename_axis("date")
    market = ct.Market(bars.reset_index(), fields={"volume": pd.DataFrame({"A": [10, 20]}, bars.index)})
    assert market.field("traded_value")["A"].tolist() == [1000, 2020]
