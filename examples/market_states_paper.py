"""The market-states paper's tables on your data: python market_states_paper.py PRICES SECTORS [START END]"""

import sys

import clustertrader as ct


def main(prices: str, sectors: str, start: str | None = None, end: str | None = None) -> None:
    market = ct.Market(ct.load_market(prices).close[start:end].dropna(axis=1), sectors=sectors)
    for variant in ("guhr", "pearson"):
        study = ct.states(market, variant=variant)
        print(f"\n{variant.capitalize()} matrices, {len(market.tickers)} stocks", *study.findings, sep="\n")
        print(study.summary.round(3).to_string())
        print(f"Transitions\n{study.transitions.round(3).to_string()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
