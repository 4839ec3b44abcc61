"""From results to findings: shared causes, remedies, agreement, regressions."""
