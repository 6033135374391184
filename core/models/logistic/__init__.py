"""SLX Classify and Logistic Regression, and the logistic fit that serves both."""
