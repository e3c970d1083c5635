"""The tutorial notebook, run in a Jupyter kernel."""

from pathlib import Path

import nbclient
import nbformat

ROOT = Path(__file__).parents[1]


def test_it_is_stored_without_outputs_and_runs(tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "examples/tutorial.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code)

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    nbclient.execute(notebook, cwd=str(tmp_path))
    assert not [output for cell in code for output in cell.outputs if output.get("name") == "stderr"]
    for cell in code:
        shown = cell.outputs[-1].data
        assert ".plot(" not in cell.source or "application/vnd.plotly.v1+json" in shown
        assert ".tearsheet(" not in cell.source or "Key Performance Metrics" in shown["text/html"]
