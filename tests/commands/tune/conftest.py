import pytest


@pytest.fixture
def no_page(monkeypatch):
    """Drawing a page takes seconds, and test_report.py looks at it."""
    monkeypatch.setattr("mogp.commands.publishing.write_report", lambda report, folder: None)
