"""The invariants. A rule is a function in `site/`; its docstring is its documentation."""
