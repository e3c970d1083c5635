"""The PCA and Ward study's tables on your data: python pca_ward_study.py PRICES SECTORS"""

import sys

import clustertrader as ct


def main(prices: str, sectors: str) -> None:
    market = ct.Market(ct.load_market(prices).close.dropna(axis=1), sectors=sectors)
    for engine in ("pca-ward", "pca-ward-subperiods"):
        study = ct.clusters(engine, market, whole_period=True)
        model, row = study.detail.engine, study.history.iloc[0]
        counts = {
            rule: ct.clusters(f"{engine}:k={rule}", market, whole_period=True).detail.engine.k_
            for rule in ("elbow", "silhouette", "gap")
        }
        print(f"\n{engine}: {row['stocks']} stocks")
        print(f"{model.components_} components, the first with {model.eigenvalues_[0] / row['stocks']:.1%} of variance")
        print(f"Against sectors: ARI {row['sector_ari']:.3f}, purity {row['sector_purity']:.3f}. Best k: {counts}")
        clusters = study.members.groupby("cluster")
        members = clusters["ticker"].agg(lambda tickers: " ".join(sorted(tickers)[:8]))
        print(clusters["silhouette"].agg(["size", "mean"]).round(2).assign(first_members=members).to_string())
        print(study.confusion.T.to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
