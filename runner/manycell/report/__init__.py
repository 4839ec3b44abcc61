"""From a run to the terminal, JUnit, Markdown and the page."""
