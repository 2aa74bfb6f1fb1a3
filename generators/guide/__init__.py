"""A town guide with the Bayesian user model of "A Bayesian Approach for User Modeling in
Dialogue Systems" (COLING 1994)."""
