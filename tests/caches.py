"""Work that the libraries would repeat for each of hundreds of workspaces and commands."""

import copy
import io

import sqlalchemy
from omegaconf import OmegaConf


class _Statements(dict):
    """SQLAlchemy keeps compiled SQL for each engine, by a key that starts with its dialect."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def share_compiled_sql():
    statements = _Statements()

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "engine_connect")
    def share(connection):
        if connection.dialect.name == "sqlite":
            connection.execution_options(compiled_cache=statements)


def parse_each_yaml_once():
    """By its text, so an edited file is parsed anew."""
    load, parsed = OmegaConf.load, {}

    def load_once(file):
        if not isinstance(file, io.TextIOBase):
            return load(file)
        text = file.read()
        if text not in parsed:
            file.seek(0)
            parsed[text] = load(file)
        return copy.deepcopy(parsed[text])

    OmegaConf.load = load_once
