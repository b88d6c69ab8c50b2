"""Results for people: tables, comparisons and the report's page."""
