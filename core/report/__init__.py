"""Reports: what a result says in sentences, tables and plots."""
