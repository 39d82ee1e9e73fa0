"""Terminal, Markdown, HTML and data exports."""
