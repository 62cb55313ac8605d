"""The jobs that wire data, models, scores and tracking together."""
