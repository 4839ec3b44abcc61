"""This package supports GitHub Actions and GitLab CI with pipelines, jobs and annotations."""
