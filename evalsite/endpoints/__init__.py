"""The served models that a site's administrator offers to its projects."""
