"""The reports of a run: the terminal's text, JUnit XML, Markdown and the HTML page."""
