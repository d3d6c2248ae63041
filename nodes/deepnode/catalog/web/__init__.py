"""What the web tools share: guarded requests, search engines and page text."""
