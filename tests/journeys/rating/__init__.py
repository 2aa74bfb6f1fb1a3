"""The rating page and a study's pages, in Chromium. These tests share one real site."""
