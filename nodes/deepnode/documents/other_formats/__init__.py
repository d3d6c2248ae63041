"""DOC, XLS, PPT, OpenDocument, RTF and EPUB."""
