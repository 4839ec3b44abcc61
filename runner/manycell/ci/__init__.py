"""GitHub and GitLab: pipelines, jobs and annotations."""
