from typing import Annotated

import pytest
from pydantic import Field, ValidationError

from hdps_duck.registry import Registry
from hdps_duck.study.settings import NameIn, OneOrMore, OrNone, Settings, accepted_values


def test_a_setting_follows_its_registry_even_after_its_first_use():
    tools = Registry("tool", {"hand_saw": "absent.module:never_imported", "file": 1})

    class Block(Settings):
        tool: Annotated[str, NameIn(tools)] = "file"
        spare: OrNone[Annotated[str, NameIn(tools)]] = None
        others: OneOrMore[Annotated[str, NameIn(tools)]] = Field([])

    assert Block(tool="Hand saw", spare="none").model_dump() == {
        "tool": "hand_saw",
        "spare": None,
        "others": [],
    }
    with pytest.raises(ValidationError, match="'hand_saw' or 'file'"):
        Block(tool="drill")
    tools.register("drill", 2)
    assert Block(tool="DRILL", spare="drill", others="file, drill").others == ["file", "drill"]
    assert accepted_values(Block)["spare"] == ("hand_saw", "file", "drill", type(None))
    assert Block.model_json_schema()["properties"]["tool"]["enum"] == ["hand_saw", "file", "drill"]
