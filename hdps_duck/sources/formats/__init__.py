"""One reader for each format, and what the readers of text, workbooks and statistical files share."""
