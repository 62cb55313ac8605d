"""What is measured and drawn of a job's kept model."""
