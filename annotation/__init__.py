"""Human evaluation: studies, assignment and the rating pages."""
