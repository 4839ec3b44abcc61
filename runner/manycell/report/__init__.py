"""From results to the terminal, JUnit, HTML, Markdown and CI pipelines."""
