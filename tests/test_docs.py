"""The docs' examples and the scripts in examples/, run as a user would run them."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import clustertrader as ct

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def lay_out(market, folder):
    market.close.to_csv(folder / "prices.csv")
    market.open.to_csv(folder / "opens.csv")
    market.sectors.rename_axis("ticker").to_csv(folder / "sectors.csv")
    market.membership.to_csv(folder / "membership.csv", index=False)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, cli, tmp_path):
    run_examples(page, ROOT / "examples", cli, tmp_path)


def run_examples(page, scripts, cli, folder):
    lay_out(ct.synthetic_market(90, 1.25), folder)
    shutil.copytree(scripts, folder, dirs_exist_ok=True)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "clustertrader"
            cli(*arguments)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    ("script", "arguments", "shown"),
    [
        ("dynmsa_paper", "prices.csv sectors.csv 2000-01-01 3 6", "dynmsa-top:lookback_months=6"),
        ("statarb_article", "prices.csv", "statarb-cartea"),
        ("pca_ward_study", "prices.csv sectors.csv", "purity"),
        ("market_states_paper", "prices.csv sectors.csv", "Pearson matrices"),
    ],
)
def test_each_papers_script_prints_its_tables(script, arguments, shown, tmp_path, monkeypatch, capsys):
    lay_out(ct.synthetic_market(32, 0.7), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script, *arguments.split()])
    runpy.run_path(str(ROOT / "examples" / f"{script}.py"), run_name="__main__")
    assert shown in capsys.readouterr().out
