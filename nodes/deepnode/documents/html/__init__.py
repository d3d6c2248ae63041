"""HTML: what a browser shows of a page, as Markdown, and its main text."""
