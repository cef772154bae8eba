"""Reports: a source builds a `document.Report`, and `writer` shows it. Nothing is computed here."""
