"""What all of a recipe's tables share: strict validation, common ranges, and TOML output."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

# The keys whose values are names out of a list
NAMED = (
    *("algorithm", "body", "downsample", "estimator", "gate_input", "gated", "head"),
    *("head_weights", "neck", "order", "precision", "ssd", "steps", "unit"),
    *("weight_estimator", "weights"),
)


def ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the smaller value comes first")
    return pair


Share = Annotated[float, Field(ge=0, le=1)]
Span = Annotated[tuple[Share, Share], AfterValidator(ascending)]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(_pairs(value)) + "}"
    if isinstance(value, tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")  # TOML escapes DEL.


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{k if k.isidentifier() else _inline(k)} = {_inline(v)}" for k, v in table.items()]


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )

    @field_validator(*NAMED, mode="before", check_fields=False)
    @classmethod
    def _in_any_case(cls, name: Any) -> Any:
        return name.lower() if isinstance(name, str) else name

    def to_toml(self) -> str:
        lines = []
        for key, value in self.model_dump(exclude_none=True).items():
            is_table = isinstance(value, dict)
            lines += ["", f"[{key}]", *_pairs(value)] if is_table else _pairs({key: value})
        return "\n".join(lines) + "\n"
