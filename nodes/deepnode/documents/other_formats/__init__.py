"""DOC, XLS, PPT, OpenDocument, RTF and EPUB, which anydoc parses."""
