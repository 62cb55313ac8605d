"""A job's settings: composed by Hydra from `conf/`, and checked by pydantic."""
